"""Each check's duration and test count, from the oldest commit to the newest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.explain.record_text import AD_HOC
from git_evidence.history.report.outline import CommitOutline
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState

UNITS = (("h", 3600, 7200), ("min", 60, 120))  # each with its seconds, and from when it is used


class Point(NamedTuple):
    x: float  # in per cent, from the left
    y: float  # and from the top
    value: str
    entry: CommitOutline
    receipt: Receipt


class Plot(NamedTuple):
    check: str
    measure: str
    top: str  # the axis starts at zero
    points: list[Point]


def plots_of(entries: Sequence[CommitOutline], columns: Sequence[str]) -> Iterator[Plot]:
    """Beside slower checks, the duration of one that takes under a second is noise."""
    runs = {column: list(_runs(entries, column)) for column in columns}
    longest = {
        column: max((receipt.seconds or 0 for _, receipt in own), default=0)
        for column, own in runs.items()
    }
    for column, own in runs.items():
        if longest[column] >= 1 or max(longest.values()) < 1:
            unit, size = next(((u, s) for u, s, at in UNITS if longest[column] >= at), ("s", 1))
            timed = [(r, s / size) for r in own if (s := r[1].seconds) is not None]
            yield from _plot(column, "Duration", timed, f" {unit}")
        counted = [(run, run[1].tests.executed) for run in own if run[1].tests]
        yield from _plot(column, "Test count", counted, "")


def _runs(entries: Sequence[CommitOutline], column: str) -> Iterator[tuple[CommitOutline, Receipt]]:
    """Oldest first, and each once. Ad-hoc commands are compared only with the newest one's."""
    runs = {
        cell.run.receipt: entry
        for entry in entries
        if (cell := entry.cell(column)) and cell.run and cell.check.state != CheckState.UNTRUSTED
    }
    newest = next(iter(runs), None)
    for receipt, entry in reversed(runs.items()):
        comparable = column != AD_HOC or (newest and newest.definition == receipt.definition)
        if receipt.is_finished and comparable:
            yield entry, receipt


def _plot(
    check: str,
    measure: str,
    values: Sequence[tuple[tuple[CommitOutline, Receipt], float]],
    unit: str,
) -> Iterator[Plot]:
    if len(values) < 2:
        return
    top = _round_up(max(1, *(value for _, value in values)))
    points = [
        Point(
            round(100 * number / (len(values) - 1), 2),
            round(100 - 100 * max(0, value) / top, 2),
            f"{value:,.1f}{unit}" if unit else f"{value:,}",
            *run,
        )
        for number, (run, value) in enumerate(values)
    ]
    yield Plot(check, measure, f"{top:,}{unit}", points)


def _round_up(value: float) -> int:
    step = 10 ** int(math.log10(value))
    return int(math.ceil(value / step) * step)
