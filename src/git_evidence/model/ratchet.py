"""A check with `ratchet` may not execute fewer tests than it did at the base."""

from collections.abc import Sequence

from git_evidence.model.records import Record
from git_evidence.model.verdict import PASSING, CheckVerdict, Fewer


def executed(receipt: Record) -> int:
    return int((receipt.number("tests", "tests") or 0) - (receipt.number("tests", "skipped") or 0))


def yardstick(receipt: Record, earlier: Sequence[Record]) -> Record | None:
    """The base's receipt to compare this one with.

    Hosts skip different tests, so it is the same host's, or else that of the host which executed
    fewest. Of one host's runs it is the fullest, so that a later, thinner one lowers nothing.
    """
    counted = [one for one in earlier if one.is_finished and one.get("tests")]
    passes = [one for one in counted if one.result == "pass"]
    fullest = {one.text("host", "id"): one for one in sorted(passes or counted, key=executed)}
    own = fullest.get(receipt.text("host", "id"))
    return own or min(fullest.values(), key=executed, default=None)


def hold(
    verdict: CheckVerdict, own: Sequence[Record], earlier: Sequence[Record], base: str
) -> CheckVerdict:
    """`own` and `earlier` are the check's records that count, on this subject and on the base's."""
    if verdict.state not in PASSING or verdict.refuses:
        return verdict
    passes = sorted(
        (one for one in own if one.kind == "run" and one.result == "pass"), key=executed
    )
    for passed in passes:
        before = yardstick(passed, earlier)
        if before is None:
            return verdict._replace(no_mark=f"no receipt for {base[:7]} is in this repository")
        if executed(passed) >= executed(before):
            return verdict
        fewer = Fewer(executed(passed), executed(before), base)
    verdict = verdict._replace(fewer=fewer, failures=(), wants=())
    if waivers := [one for one in own if one.kind == "waiver"]:
        return verdict._replace(state="waived", record=waivers[-1])
    return verdict._replace(state="fail", refuses=verdict.required, record=passes[-1])
