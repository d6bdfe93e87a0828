"""Plots each check's duration and test count, from the oldest commit to the newest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.explain.record_text import AD_HOC
from git_evidence.history.report.outline import CommitOutline
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState

UNITS = (("h", 3600, 7200), ("min", 60, 120))  # name, length and least value in seconds


class Point(NamedTuple):
    x: float  # in per cent, from the left
    y: float  # in per cent, from the top
    value: str
    entry: CommitOutline
    receipt: Receipt


class Plot(NamedTuple):
    check: str
    measure: str
    top: str  # the label at the top of the axis, which starts at zero
    points: list[Point]


def plots_of(entries: Sequence[CommitOutline], columns: Sequence[str]) -> Iterator[Plot]:
    """Yield the plots for each column's check.

    A check that takes under a second gets no duration plot beside slower checks, since its duration
    is noise.
    """
    runs = {column: list(_plotted_runs(entries, column)) for column in columns}
    longest = {
        column: max((receipt.seconds or 0 for _, receipt in column_runs), default=0)
        for column, column_runs in runs.items()
    }
    for column, column_runs in runs.items():
        if longest[column] >= 1 or max(longest.values()) < 1:
            units = ((unit, size) for unit, size, least in UNITS if longest[column] >= least)
            unit, size = next(units, ("s", 1))
            timed = [
                (entry, receipt, receipt.seconds / size)
                for entry, receipt in column_runs
                if receipt.seconds is not None
            ]
            yield from _plot(column, "Duration", timed, f" {unit}")
        counted = [
            (entry, receipt, receipt.tests.executed)
            for entry, receipt in column_runs
            if receipt.tests
        ]
        yield from _plot(column, "Test count", counted, "")


def _plotted_runs(
    entries: Sequence[CommitOutline], column: str
) -> Iterator[tuple[CommitOutline, Receipt]]:
    """Yield the finished runs that decide a column, oldest first and each only once.

    Of ad-hoc commands, only runs of the newest command are comparable, so the others are left out.
    """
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
    values: Sequence[tuple[CommitOutline, Receipt, float]],
    unit: str,
) -> Iterator[Plot]:
    """Yield a plot of the values, or nothing if there are fewer than two."""
    if len(values) < 2:
        return
    top = _round_up(max(1, *(value for _, _, value in values)))
    points = [
        Point(
            round(100 * number / (len(values) - 1), 2),
            round(100 - 100 * max(0, value) / top, 2),
            f"{value:,.1f}{unit}" if unit else f"{value:,}",
            entry,
            receipt,
        )
        for number, (entry, receipt, value) in enumerate(values)
    ]
    yield Plot(check, measure, f"{top:,}{unit}", points)


def _round_up(value: float) -> int:
    """Round up to one significant digit."""
    step = 10 ** int(math.log10(value))
    return int(math.ceil(value / step) * step)
