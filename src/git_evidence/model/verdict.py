"""The gate's rules: from a policy and some records to a verdict on one subject."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.model.policy import Check, Policy
from git_evidence.model.records import Record
from git_evidence.model.trust import TRUST_ANYONE, SignatureLookup, Trust, no_signatures

PASSING = ("pass", "flaky")


class RatchetShortfall(NamedTuple):
    """Executed tests, where a ratchet finds too few."""

    has: int
    had: int
    base: str


class CheckVerdict(NamedTuple):
    """The state of one check or, with no policy, of one ad-hoc command."""

    name: str | None
    state: str
    refuses: bool
    required: bool = True
    record: Record | None = None  # the receipt or waiver that the state rests on
    failures: tuple[Record, ...] = ()  # the standing ones, or for `flaky` the superseded ones
    missing_witnesses: tuple[str, ...] = ()  # the witnesses that a pass still lacks
    untrusted: tuple[Record, ...] = ()  # those that would count, had the right person signed
    ratchet_shortfall: RatchetShortfall | None = None
    no_baseline_reason: str | None = None  # why its ratchet has nothing to hold it to


def judge_checks(
    policy: Policy,
    subject: str,
    records: Iterable[Record],
    seal: SignatureLookup = no_signatures,
    witnessed: bool = False,
    narrowed: Mapping[str | None, str] = {},
) -> list[CheckVerdict]:
    """The subject is admitted if none of these refuses. `witnessed` is for where a check's
    `witnesses` and `host_classes` apply. `narrowed` has the subjects of checks with `inputs`.
    """
    known, trust = list(records), Trust(policy.gate, seal)
    if not policy.checks:
        ad_hoc = [record for record in known if record.subject == subject and record.check is None]
        return _judge_ad_hoc(trust, ad_hoc)
    return [
        judge_check(c, trust, records_of(c, narrowed.get(c.name, subject), known), witnessed)
        for c in policy.checks
    ]


def judge_check(
    check: Check, trust: Trust, records: list[Record], witnessed: bool = False
) -> CheckVerdict:
    """By records that are known to be the check's, on one subject."""
    receipts, waivers, untrusted = _sort(trust, records)
    verdict = _judge_receipts(check.name, trust, receipts)
    if not verdict.refuses and (wants := missing_witnesses(check, trust, _with("pass", receipts))):
        verdict = verdict._replace(missing_witnesses=wants)
        if witnessed:
            verdict = verdict._replace(state="missing", refuses=True, failures=())
    if verdict.refuses and waivers:
        verdict = verdict._replace(state="waived", refuses=False, record=waivers[-1], missing_witnesses=())
    verdict = _note_untrusted(verdict, untrusted)
    return verdict if check.required else verdict._replace(required=False, refuses=False)


def records_of(check: Check, subject: str, records: Iterable[Record]) -> list[Record]:
    """A record counts by its own subject and definition, wherever it was filed."""
    definition = check.definition
    return [
        record
        for record in records
        if record.subject == subject
        and record.definition == definition
        and (record.check is None) == (check.name is None)
    ]


def without_experiments(records: list[Record]) -> list[Record]:
    """A failure was set aside since a copy may lack what the check needs. It counts after all once
    a copy has passed.
    """
    if not any(record.is_aside for record in records):
        return records
    fit = {r.definition for r in _with("pass", records) if r.ran_isolated}
    return [r for r in records if not r.is_aside or (r.result == "fail" and r.definition in fit)]


def standing_failures(receipts: Sequence[Record], trust: Trust = TRUST_ANYONE) -> list[Record]:
    """The failures, among receipts of one definition, that no pass has replaced."""
    failures = {failure.id: failure for failure in _with("fail", receipts)}
    for passed in _with("pass", receipts):
        host_class, clean = trust.host_class(passed), passed.ran_isolated
        for failure in filter(None, map(failures.get, passed.strings("supersedes"))):
            if may_supersede(failure, host_class, clean, trust):
                del failures[failure.id]
    return list(failures.values())


def may_supersede(
    failure: Record, host_class: str, clean_copy: bool, trust: Trust = TRUST_ANYONE
) -> bool:
    same_class = trust.host_class(failure) == host_class
    return same_class and (clean_copy or not failure.get("clean_copy"))


def failures_to_supersede(
    receipts: Sequence[Record], host_class: str, trust: Trust, clean_copy: bool = False
) -> list[Record]:
    """The failures that a new pass lists. Where there are signers, that includes those which
    another pass lists already, since its key may be revoked.
    """
    failures = _with("fail", receipts) if trust.gate.signers else standing_failures(receipts)
    return [
        failure
        for failure in failures
        if any(
            may_supersede(failure, host_class, clean_copy, view) for view in (TRUST_ANYONE, trust)
        )
    ]


def _with(result: str, receipts: Iterable[Record]) -> list[Record]:
    return [receipt for receipt in receipts if receipt.result == result]


def _sort(trust: Trust, records: list[Record]) -> tuple[list[Record], list[Record], list[Record]]:
    """The receipts and the waivers that count, and those of either kind that do not."""
    piles: dict[str, list[Record]] = {"run": [], "waiver": []}
    untrusted: list[Record] = []
    for record in without_experiments(records):
        if record.kind in piles:
            (untrusted if trust.objection(record) else piles[record.kind]).append(record)
    return piles["run"], piles["waiver"], untrusted


def _note_untrusted(verdict: CheckVerdict, untrusted: list[Record]) -> CheckVerdict:
    if not untrusted:
        return verdict
    if verdict.refuses and not verdict.failures and not verdict.missing_witnesses:
        verdict = verdict._replace(state="untrusted", record=untrusted[-1])
    return verdict._replace(untrusted=tuple(untrusted))


def _judge_receipts(name: str | None, trust: Trust, receipts: list[Record]) -> CheckVerdict:
    passes, failures = _with("pass", receipts), tuple(_with("fail", receipts))
    if failures and (standing := standing_failures(receipts, trust)):
        return CheckVerdict(name, "fail", True, record=standing[-1], failures=tuple(standing))
    if failures:
        refuses = trust.gate.flaky == "refuse"
        return CheckVerdict(name, "flaky", refuses, record=passes[-1], failures=failures)
    if passes:
        return CheckVerdict(name, "pass", False, record=passes[-1])
    if receipts:
        return CheckVerdict(name, receipts[-1].result, True, record=receipts[-1])
    return CheckVerdict(name, "missing", True)


def _judge_ad_hoc(trust: Trust, records: list[Record]) -> list[CheckVerdict]:
    """One pass admits, unless any command has a standing failure. A waiver lifts both demands."""
    receipts, waivers, untrusted = _sort(trust, records)
    by_definition: dict[str, list[Record]] = {}
    for receipt in receipts:
        by_definition.setdefault(receipt.definition, []).append(receipt)
    verdicts = [_judge_receipts(None, trust, own) for own in by_definition.values() or [[]]]
    if any(verdict.state in PASSING for verdict in verdicts):
        verdicts = [v._replace(refuses=v.refuses and bool(v.failures)) for v in verdicts]
    if any(v.refuses for v in verdicts) and waivers:
        lifted = [v._replace(refuses=False) for v in verdicts if v.record]
        return [CheckVerdict(None, "waived", False, record=waivers[-1]), *lifted]
    return [*verdicts[:-1], _note_untrusted(verdicts[-1], untrusted)]


def missing_witnesses(check: Check, trust: Trust, passes: Sequence[Record]) -> tuple[str, ...]:
    """What `witnesses` and `host_classes` still ask for."""
    wanted = []
    if check.witnesses > 1:
        who = "signers" if trust.gate.signers else "hosts"
        found = _signers(trust, passes) if trust.gate.signers else _hosts(passes)
        if found < check.witnesses:
            wanted.append(f"passes from {check.witnesses} distinct {who} (it has {found})")
    for host_class in check.host_classes:
        if not any(trust.host_class(receipt) == host_class for receipt in passes):
            proof = trust.gate.ci_signers if host_class == "ci" else ()
            signed = f", signed by {' or '.join(proof)}" if proof else ""
            wanted.append(f"a pass from host class {host_class}{signed}")
    return tuple(wanted)


def _signers(trust: Trust, passes: Sequence[Record]) -> int:
    """Keys that share a name belong to one signer."""
    people: list[set[str]] = []
    for key in (names for receipt in passes for names in trust.signature_of(receipt).signers):
        names = {name.casefold() for name in key}
        same = [person for person in people if person & names]
        people = [person for person in people if person not in same] + [names.union(*same)]
    return len(people)


def _hosts(passes: Sequence[Record]) -> int:
    """A host that hides its name is named by its id, and is still the host that showed both."""
    hosts = {(receipt.text("host", "name"), receipt.text("host", "id")) for receipt in passes}
    aliases = {alias for name, alias in hosts if alias != name}
    return len({name for name, _ in hosts if name} - aliases)
