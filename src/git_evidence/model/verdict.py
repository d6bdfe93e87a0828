"""The gate's rules for checks: from a policy and some records to the state of each check."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from git_evidence.model.policy import Check, Policy
from git_evidence.model.record_parts import HostClass, Result
from git_evidence.model.records import Approval, CheckRecord, Receipt, Record, Waiver
from git_evidence.model.trust import TRUST_ANYONE, Trust

Kind = TypeVar("Kind", bound=CheckRecord)


class CheckState(StrEnum):
    """What all the records of one check on one subject amount to."""

    PASS = "pass"
    FLAKY = "flaky"  # it failed, and a pass superseded each failure
    FAIL = "fail"
    VOID = "void"  # the tree changed during the last run, or during one that failed after a pass
    UNFINISHED = "unfinished"
    MISSING = "missing"
    STALE = "stale"  # missing, with a receipt for another tree; only `explain` sets this
    WAIVED = "waived"
    UNTRUSTED = "untrusted"  # its only records lack a signature that counts


PASSING = (CheckState.PASS, CheckState.FLAKY)


class RatchetShortfall(NamedTuple):
    """How many tests a check executed, and the larger number that it executed at `base`."""

    executed: int
    baseline: int
    base: str
    may_be_inflated: bool = False  # `baseline` is a legacy count, and its reports are not here
    # Under ratchet = "names", one of the first two is set, and the counts decide nothing.
    lost: Sequence[str] = ()  # the tests that no longer run
    missing_at: str | None = None  # the commit whose tests' outcomes are not here
    is_from_other_host: bool = False  # whether some are lost only by another host's run of `base`


class CheckVerdict(NamedTuple):
    """The state of one check or, where there is no policy, of one ad-hoc command."""

    name: str | None
    state: CheckState
    refuses: bool
    required: bool = True
    record: Receipt | Waiver | None = None  # the record that the state rests on
    failures: tuple[Receipt, ...] = ()  # the standing ones, or for `flaky` the superseded ones
    missing_witnesses: tuple[str, ...] = ()  # in words, each further pass that the check asks for
    untrusted: tuple[Receipt | Waiver, ...] = ()  # would count if the right person had signed
    ratchet_shortfall: RatchetShortfall | None = None
    no_baseline_reason: str | None = None  # why its ratchet has no earlier count to compare with
    lacks_isolation: bool = False  # the check is isolated, and no pass of it is from a copy


class PolicyChange(NamedTuple):
    """A change to the policy that needs an approval, and the approval if it has one."""

    base: str  # the commit whose policy is `old`
    old: Policy
    new: Policy
    needs_base_option: bool = False  # whether `approve` would not find this base by itself
    approvers: Sequence[str] = ()
    approval: Approval | None = None
    signers: Sequence[str] = ()  # who signed the approval
    objections: tuple[tuple[Approval, str], ...] = ()  # approvals that do not count, and why


def judge_check(
    check: Check, trust: Trust, records: Sequence[CheckRecord], needs_witnesses: bool = False
) -> CheckVerdict:
    """Judge one check by its own records on one subject, as `records_of` selects them."""
    receipts, waivers, untrusted = _split_by_trust(trust, records)
    verdict = _judge_receipts(check.name, trust, receipts)
    passes = counted_passes(check, receipts)
    if check.isolate:
        verdict, untrusted = _require_isolation(verdict, passes, untrusted)
    if not verdict.refuses and (missing := missing_witnesses(check, trust, passes)):
        verdict = verdict._replace(missing_witnesses=missing)
        if needs_witnesses:
            verdict = verdict._replace(state=CheckState.MISSING, refuses=True, failures=())
    if verdict.refuses and waivers:
        verdict = verdict._replace(
            state=CheckState.WAIVED, refuses=False, record=waivers[-1], missing_witnesses=()
        )
    verdict = _with_untrusted(verdict, untrusted)
    return verdict if check.required else verdict._replace(required=False, refuses=False)


def counted_passes(check: Check, receipts: Iterable[Receipt]) -> list[Receipt]:
    """Return the passes that can admit the check: if it is isolated, those from a copy."""
    return [passed for passed in passes_in(receipts) if passed.ran_isolated or not check.isolate]


def _require_isolation(
    verdict: CheckVerdict, passes: Sequence[Receipt], untrusted: list[Receipt | Waiver]
) -> tuple[CheckVerdict, list[Receipt | Waiver]]:
    """Rest an isolated check's verdict on `passes`, which are those from a copy.

    Another pass still supersedes a failure in the worktree. It is taken out of `untrusted`, since
    no signature would make it count.
    """
    unsigned = [r for r in passes_in(_receipts_in(untrusted)) if not r.ran_isolated]
    untrusted = [record for record in untrusted if record not in unsigned]
    if verdict.state in PASSING and passes:
        return verdict._replace(record=passes[-1]), untrusted
    if verdict.state in PASSING or (verdict.state == CheckState.MISSING and unsigned):
        record = verdict.record or unsigned[-1]
        missing = CheckVerdict(verdict.name, CheckState.MISSING, True, record=record)
        return missing._replace(lacks_isolation=True), untrusted
    return verdict, untrusted


def _receipts_in(records: Iterable[Record]) -> list[Receipt]:
    return [record for record in records if isinstance(record, Receipt)]


def records_of(check: Check, subject: str, records: Iterable[Kind]) -> list[Kind]:
    """Select a check's records by their own subject and definition, whichever note held them."""
    definition = check.definition
    return [
        record
        for record in records
        if record.subject == subject
        and record.definition == definition
        and (record.check is None) == (check.name is None)
        and not _decided_by_another_timeout(check, record)
    ]


def _decided_by_another_timeout(check: Check, record: CheckRecord) -> bool:
    """Return whether another check's run may have ended otherwise under this check's timeout.

    Checks that differ only in keys such as `timeout` have one definition, and share receipts.
    """
    if record.check == check.name or not isinstance(record, Receipt):
        return False
    time_allowed = check.timeout or float("inf")
    if record.timed_out:
        return (record.timeout or time_allowed) < time_allowed
    return record.result == Result.PASS and (record.seconds or 0) > time_allowed


def passes_in(receipts: Iterable[Receipt]) -> list[Receipt]:
    return [receipt for receipt in receipts if receipt.result == Result.PASS]


def failures_in(receipts: Iterable[Receipt]) -> list[Receipt]:
    return [receipt for receipt in receipts if receipt.result == Result.FAIL]


def without_experiments(receipts: Sequence[Receipt]) -> list[Receipt]:
    """Drop the receipts that a command such as `try` or `push` set aside.

    A failure is set aside because a clean copy may lack a file that the check needs. Once the
    check has passed in a clean copy, that doubt is gone, and the failure counts after all.
    """
    works_in_a_copy = {r.definition for r in passes_in(receipts) if r.ran_isolated}
    return [
        receipt
        for receipt in receipts
        if not receipt.is_set_aside
        or (receipt.result == Result.FAIL and receipt.definition in works_in_a_copy)
    ]


def standing_failures(receipts: Sequence[Receipt], trust: Trust = TRUST_ANYONE) -> list[Receipt]:
    """Return the failures that no pass supersedes. The receipts must share one definition."""
    failures = {failure.id: failure for failure in failures_in(receipts)}
    for passed in passes_in(receipts):
        for failure in filter(None, map(failures.get, passed.supersedes)):
            if may_supersede(failure, trust.host_class(passed), passed.ran_isolated, trust):
                del failures[failure.id]
    return list(failures.values())


def standing_void_failures(receipts: Sequence[Receipt]) -> list[Receipt]:
    """Return the void runs that also failed, and that no pass supersedes.

    Such a run casts doubt on an earlier pass, and proves nothing. So any later pass supersedes it,
    and the check is then not flaky.
    """
    void = [r for r in receipts if r.result == Result.VOID and r.has_failed]
    superseded = {failure_id for passed in passes_in(receipts) for failure_id in passed.supersedes}
    return [receipt for receipt in void if receipt.id not in superseded]


def may_supersede(
    failure: Receipt, host_class: HostClass, ran_isolated: bool, trust: Trust = TRUST_ANYONE
) -> bool:
    """Return whether a pass from this host class may supersede the failure.

    Only a pass in a clean copy supersedes a failure in a clean copy.
    """
    return trust.host_class(failure) == host_class and (ran_isolated or not failure.clean_copy)


def failures_to_supersede(
    receipts: Sequence[Receipt], host_class: HostClass, trust: Trust, ran_isolated: bool = False
) -> list[Receipt]:
    """Return the failures that a new pass should list in its `supersedes`.

    Where the policy has signers, that includes failures which another pass lists already,
    because that pass stops counting if its key is revoked.
    """
    if trust.gate.signers:
        failures = [receipt for receipt in receipts if receipt.has_failed]
    else:
        failures = [*standing_failures(receipts), *standing_void_failures(receipts)]
    return [
        failure
        for failure in failures
        if failure.result == Result.VOID
        or may_supersede(failure, host_class, ran_isolated)
        or may_supersede(failure, host_class, ran_isolated, trust)
    ]


def missing_witnesses(check: Check, trust: Trust, passes: Sequence[Receipt]) -> tuple[str, ...]:
    """Describe each pass that the check's `witnesses` and `host_classes` still ask for."""
    missing = []
    if check.witnesses > 1:
        who = "signers" if trust.gate.signers else "hosts"
        count = _count_signers(trust, passes) if trust.gate.signers else _count_hosts(passes)
        if count < check.witnesses:
            missing.append(f"passes from {check.witnesses} distinct {who} (it has {count})")
    for host_class in check.host_classes:
        if not any(trust.host_class(receipt) == host_class for receipt in passes):
            signers = trust.gate.ci_signers if host_class == HostClass.CI else ()
            signed = f", signed by {' or '.join(signers)}" if signers else ""
            missing.append(f"a pass from host class {host_class}{signed}")
    return tuple(missing)


def _split_by_trust(
    trust: Trust, records: Sequence[CheckRecord]
) -> tuple[list[Receipt], list[Waiver], list[Receipt | Waiver]]:
    """Return the receipts that count, the waivers that count, and the records that do not."""
    receipts = without_experiments(_receipts_in(records))
    waivers = [record for record in records if isinstance(record, Waiver)]
    candidates: list[Receipt | Waiver] = [*receipts, *waivers]
    untrusted = [record for record in candidates if trust.objection(record)]
    if not untrusted:
        return receipts, waivers, []
    excluded = set(untrusted)
    return (
        [receipt for receipt in receipts if receipt not in excluded],
        [waiver for waiver in waivers if waiver not in excluded],
        sorted(untrusted, key=lambda record: record.time),
    )


def _with_untrusted(verdict: CheckVerdict, untrusted: list[Receipt | Waiver]) -> CheckVerdict:
    """Attach the records that do not count, and make them the cause if there is no other."""
    if not untrusted:
        return verdict
    if verdict.refuses and not verdict.failures and not verdict.missing_witnesses:
        verdict = verdict._replace(state=CheckState.UNTRUSTED, record=untrusted[-1])
    return verdict._replace(untrusted=tuple(untrusted))


def _judge_receipts(name: str | None, trust: Trust, receipts: list[Receipt]) -> CheckVerdict:
    passes, failures = passes_in(receipts), tuple(failures_in(receipts))
    if failures and (standing := tuple(standing_failures(receipts, trust))):
        return CheckVerdict(name, CheckState.FAIL, True, record=standing[-1], failures=standing)
    if void := tuple(standing_void_failures(receipts)):
        return CheckVerdict(name, CheckState.VOID, True, record=void[-1], failures=void)
    if failures:
        refuses = trust.gate.flaky == "refuse"
        return CheckVerdict(name, CheckState.FLAKY, refuses, record=passes[-1], failures=failures)
    if passes:
        return CheckVerdict(name, CheckState.PASS, False, record=passes[-1])
    if receipts:  # all are void or unfinished
        return CheckVerdict(name, CheckState(receipts[-1].result), True, record=receipts[-1])
    return CheckVerdict(name, CheckState.MISSING, True)


def judge_ad_hoc(trust: Trust, records: Iterable[CheckRecord]) -> list[CheckVerdict]:
    """Judge each ad-hoc command among one subject's records, for a policy that has no checks.

    A pass of any command admits, unless some command has a standing failure. A waiver lifts
    both demands.
    """
    receipts, waivers, untrusted = _split_by_trust(trust, [r for r in records if r.check is None])
    by_definition: dict[str, list[Receipt]] = {}
    for receipt in receipts:
        by_definition.setdefault(receipt.definition, []).append(receipt)
    verdicts = [_judge_receipts(None, trust, group) for group in by_definition.values() or [[]]]
    if any(verdict.state in PASSING for verdict in verdicts):
        verdicts = [v._replace(refuses=v.refuses and bool(v.failures)) for v in verdicts]
    if any(verdict.refuses for verdict in verdicts) and waivers:
        lifted = [verdict._replace(refuses=False) for verdict in verdicts if verdict.record]
        return [CheckVerdict(None, CheckState.WAIVED, False, record=waivers[-1]), *lifted]
    return [*verdicts[:-1], _with_untrusted(verdicts[-1], untrusted)]


def _count_signers(trust: Trust, passes: Sequence[Receipt]) -> int:
    """Count the people who signed the passes. Keys that share a name belong to one person."""
    people: list[set[str]] = []
    for receipt in passes:
        for names_of_key in trust.signature_of(receipt).signers:
            names = {name.casefold() for name in names_of_key}
            same = [person for person in people if person & names]
            people = [person for person in people if person not in same] + [names.union(*same)]
    return len(people)


def _count_hosts(passes: Sequence[Receipt]) -> int:
    """Count the hosts that ran the passes.

    A host that hides its name records its id as its name. It counts once, even if it showed its
    real name in another receipt. So does a Mac, which keeps its id under each of its names.
    """
    hosts = {(receipt.host.name, receipt.host.id) for receipt in passes}
    ids_of_named_hosts = {host_id for name, host_id in hosts if host_id != name}
    names = {name for name, _ in hosts if name} - ids_of_named_hosts
    machines = {(host.id if host.is_mac else "") or host.name for host in (r.host for r in passes)}
    return min(len(names), len(machines))
