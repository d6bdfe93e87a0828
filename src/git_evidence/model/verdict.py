"""The gate's rules: from a policy and some records to a verdict on one subject."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from git_evidence.model.policy import Check, Gate, Policy
from git_evidence.model.record import Record

PASSING = ("pass", "flaky")


class CheckVerdict(NamedTuple):
    """The state of one check or, with no policy, of one ad-hoc command."""

    name: str | None
    state: str
    refuses: bool
    required: bool = True
    record: Record | None = None  # the receipt or waiver that the state rests on
    failures: tuple[Record, ...] = ()  # the standing ones, or for `flaky` the superseded ones


def judge(policy: Policy, subject: str, records: Iterable[Record]) -> list[CheckVerdict]:
    """The subject is admitted if none of these refuses."""
    own = [record for record in records if record.subject == subject]
    if not policy.checks:
        return _judge_ad_hoc(policy.gate, [record for record in own if record.check is None])
    return [judge_check(check, policy.gate, subject, own) for check in policy.checks]


def judge_check(check: Check, gate: Gate, subject: str, records: Iterable[Record]) -> CheckVerdict:
    own = records_of(check, subject, records)
    verdict = _judge_receipts(check.name, gate, _of_kind("run", own))
    if verdict.refuses and (waivers := _of_kind("waiver", own)):
        verdict = verdict._replace(state="waived", refuses=False, record=waivers[-1])
    return verdict._replace(required=check.required, refuses=verdict.refuses and check.required)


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


def standing_failures(receipts: Sequence[Record]) -> list[Record]:
    """The failures, among receipts of one definition, that no pass has replaced."""
    failures = {receipt.id: receipt for receipt in receipts if receipt.result == "fail"}
    for passed in (receipt for receipt in receipts if receipt.result == "pass"):
        host_class, clean = passed.text("host", "class"), passed.get("clean_copy") is True
        for failure_id in passed.strings("supersedes"):
            if failure_id in failures and may_supersede(failures[failure_id], host_class, clean):
                del failures[failure_id]
    return list(failures.values())


def may_supersede(failure: Record, host_class: str, clean_copy: bool) -> bool:
    same_class = failure.text("host", "class") == host_class
    return same_class and (clean_copy or not failure.get("clean_copy"))


def _of_kind(kind: str, records: Iterable[Record]) -> list[Record]:
    return [record for record in records if record.kind == kind]


def _judge_receipts(name: str | None, gate: Gate, receipts: list[Record]) -> CheckVerdict:
    if standing := standing_failures(receipts):
        return CheckVerdict(name, "fail", True, record=standing[-1], failures=tuple(standing))
    passes = [receipt for receipt in receipts if receipt.result == "pass"]
    if failures := tuple(receipt for receipt in receipts if receipt.result == "fail"):
        refuses = gate.flaky == "refuse"
        return CheckVerdict(name, "flaky", refuses, record=passes[-1], failures=failures)
    if passes:
        return CheckVerdict(name, "pass", False, record=passes[-1])
    if receipts:
        return CheckVerdict(name, receipts[-1].result, True, record=receipts[-1])
    return CheckVerdict(name, "missing", True)


def _judge_ad_hoc(gate: Gate, records: list[Record]) -> list[CheckVerdict]:
    """One pass admits, unless any command has a standing failure. A waiver lifts both demands."""
    by_definition: dict[str, list[Record]] = {}
    for receipt in _of_kind("run", records):
        by_definition.setdefault(receipt.definition, []).append(receipt)
    verdicts = [_judge_receipts(None, gate, own) for own in by_definition.values() or [[]]]
    if any(verdict.state in PASSING for verdict in verdicts):
        verdicts = [v._replace(refuses=v.refuses and bool(v.failures)) for v in verdicts]
    if any(v.refuses for v in verdicts) and (waivers := _of_kind("waiver", records)):
        lifted = [v._replace(refuses=False) for v in verdicts if v.record]
        return [CheckVerdict(None, "waived", False, record=waivers[-1]), *lifted]
    return verdicts
