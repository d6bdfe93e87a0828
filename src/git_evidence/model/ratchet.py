"""The ratchet rule: a check may not execute fewer tests than it did at the merge base."""

from collections.abc import Callable, Sequence

from git_evidence.model.record_parts import ReportCounts
from git_evidence.model.records import Receipt, Waiver
from git_evidence.model.verdict import (
    PASSING,
    CheckState,
    CheckVerdict,
    RatchetShortfall,
    passes_in,
)

#: Counts a receipt's stored reports again. Returns None if they are not all in the repository.
Recount = Callable[[Receipt], ReportCounts | None]


def executed_tests(receipt: Receipt) -> int:
    return receipt.tests.executed if receipt.tests else 0


def has_legacy_count(receipt: Receipt) -> bool:
    """Return whether an earlier release counted its tests, each retry among them."""
    return receipt.tests is not None and receipt.tests.legacy_executed is None


def find_shortfall(
    after: Receipt, before: Receipt, base: str, recount: Recount
) -> RatchetShortfall | None:
    """Compare two runs' executed tests, both counted in the same way.

    If only `before` has a legacy count, its reports are counted again. Without them, `after` is
    counted in the old way too, which refuses nothing that those releases admitted.
    """
    has, had = executed_tests(after), executed_tests(before)
    legacy = after.tests.legacy_executed if after.tests else None
    if has >= had or legacy is None or not has_legacy_count(before):
        return RatchetShortfall(has, had, base) if has < had else None
    if counts := recount(before):
        return RatchetShortfall(has, counts.executed, base) if has < counts.executed else None
    return RatchetShortfall(has, had, base, may_be_inflated=True) if legacy < had else None


def baseline_receipt(receipt: Receipt, at_base: Sequence[Receipt]) -> Receipt | None:
    """Choose which of the base's receipts to compare a receipt with.

    Hosts skip different tests, so the same host's receipt is preferred, and otherwise that of
    the host which executed fewest. Each host is represented by its run with the most tests, so
    that a later run of a few tests cannot lower the baseline. A legacy count, which may be too
    high, gives way to any other from its host.
    """
    counted = [earlier for earlier in at_base if earlier.is_finished and earlier.tests]
    ascending = sorted(
        passes_in(counted) or counted, key=lambda r: (not has_legacy_count(r), executed_tests(r))
    )
    by_host = {earlier.host.id: earlier for earlier in ascending}
    return by_host.get(receipt.host.id) or min(by_host.values(), key=executed_tests, default=None)


def apply_ratchet(
    verdict: CheckVerdict,
    receipts: Sequence[Receipt],
    waivers: Sequence[Waiver],
    at_base: Sequence[Receipt],
    base: str,
    recount: Recount,
) -> CheckVerdict:
    """Turn a passing verdict into a failure if no pass executed as many tests as the base did.

    `receipts` and `waivers` are the check's trusted records on its subject, and `at_base` its
    trusted receipts at the commit `base`.
    """
    if verdict.state not in PASSING or verdict.refuses:
        return verdict
    passes = sorted(passes_in(receipts), key=executed_tests)
    for passed in passes:
        baseline = baseline_receipt(passed, at_base)
        if baseline is None:
            reason = f"no receipt for {base[:7]} is in this repository"
            return verdict._replace(no_baseline_reason=reason)
        if not (shortfall := find_shortfall(passed, baseline, base, recount)):
            return verdict
    assert shortfall
    return with_shortfall(verdict, shortfall, passes[-1], waivers)


def with_shortfall(
    verdict: CheckVerdict, shortfall: RatchetShortfall, passed: Receipt, waivers: Sequence[Waiver]
) -> CheckVerdict:
    """Return the verdict on a check whose pass falls short of its ratchet."""
    verdict = verdict._replace(ratchet_shortfall=shortfall, failures=(), missing_witnesses=())
    if waivers:
        return verdict._replace(state=CheckState.WAIVED, record=waivers[-1])
    return verdict._replace(state=CheckState.FAIL, refuses=verdict.required, record=passed)
