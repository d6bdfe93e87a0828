"""A check with `ratchet` may not execute fewer tests than it did at the base."""

from collections.abc import Sequence

from git_evidence.model.records import Record
from git_evidence.model.verdict import PASSING, CheckVerdict, RatchetShortfall


def executed_tests(receipt: Record) -> int:
    return int((receipt.number("tests", "tests") or 0) - (receipt.number("tests", "skipped") or 0))


def baseline_receipt(receipt: Record, earlier: Sequence[Record]) -> Record | None:
    """The base's receipt to compare this one with.

    Hosts skip different tests, so it is the same host's, or else that of the host which executed
    fewest. Of one host's runs it is the fullest, so that a later, thinner one lowers nothing.
    """
    counted = [one for one in earlier if one.is_finished and one.get("tests")]
    passes = [one for one in counted if one.result == "pass"]
    fullest = {one.text("host", "id"): one for one in sorted(passes or counted, key=executed_tests)}
    own = fullest.get(receipt.text("host", "id"))
    return own or min(fullest.values(), key=executed_tests, default=None)


def apply_ratchet(
    verdict: CheckVerdict, own: Sequence[Record], earlier: Sequence[Record], base: str
) -> CheckVerdict:
    """`own` and `earlier` are the check's records that count, on this subject and on the base's."""
    if verdict.state not in PASSING or verdict.refuses:
        return verdict
    passes = sorted(
        (one for one in own if one.kind == "run" and one.result == "pass"), key=executed_tests
    )
    for passed in passes:
        before = baseline_receipt(passed, earlier)
        if before is None:
            return verdict._replace(no_baseline_reason=f"no receipt for {base[:7]} is in this repository")
        if executed_tests(passed) >= executed_tests(before):
            return verdict
        fewer = RatchetShortfall(executed_tests(passed), executed_tests(before), base)
    verdict = verdict._replace(ratchet_shortfall=fewer, failures=(), missing_witnesses=())
    if waivers := [one for one in own if one.kind == "waiver"]:
        return verdict._replace(state="waived", record=waivers[-1])
    return verdict._replace(state="fail", refuses=verdict.required, record=passes[-1])
