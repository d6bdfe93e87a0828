"""The ratchet rule: a check may not execute fewer tests than it did at the merge base."""

from collections.abc import Sequence

from git_evidence.model.records import Receipt, Waiver
from git_evidence.model.verdict import (
    PASSING,
    CheckState,
    CheckVerdict,
    RatchetShortfall,
    passes_in,
)


def executed_tests(receipt: Receipt) -> int:
    return receipt.tests.executed if receipt.tests else 0


def baseline_receipt(receipt: Receipt, at_base: Sequence[Receipt]) -> Receipt | None:
    """Choose which of the base's receipts to compare a receipt with.

    Hosts skip different tests, so the same host's receipt is preferred, and otherwise that of
    the host which executed fewest. Each host is represented by its run with the most tests, so
    that a later run of a few tests cannot lower the baseline.
    """
    counted = [earlier for earlier in at_base if earlier.is_finished and earlier.tests]
    ascending = sorted(passes_in(counted) or counted, key=executed_tests)
    by_host = {earlier.host.id: earlier for earlier in ascending}
    return by_host.get(receipt.host.id) or min(by_host.values(), key=executed_tests, default=None)


def apply_ratchet(
    verdict: CheckVerdict,
    receipts: Sequence[Receipt],
    waivers: Sequence[Waiver],
    at_base: Sequence[Receipt],
    base: str,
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
        if executed_tests(passed) >= executed_tests(baseline):
            return verdict
        shortfall = RatchetShortfall(executed_tests(passed), executed_tests(baseline), base)
    verdict = verdict._replace(ratchet_shortfall=shortfall, failures=(), missing_witnesses=())
    if waivers:
        return verdict._replace(state=CheckState.WAIVED, record=waivers[-1])
    return verdict._replace(state=CheckState.FAIL, refuses=verdict.required, record=passes[-1])
