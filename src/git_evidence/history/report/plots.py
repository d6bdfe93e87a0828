"""Plots each check's duration and test count, from the oldest commit to the newest."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.explain.record_text import AD_HOC
from git_evidence.history.report.outline import CommitOutline
from git_evidence.model.ratchet import executed_tests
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
    """Yield the plots for each column's check, or for the sum of its stanza's checks.

    A check that takes under a second gets no duration plot beside slower checks, since its duration
    is noise.
    """
    runs = {column: list(_plotted_runs(entries, column)) for column in columns}
    longest = {
        column: max((_seconds(receipts) for _, receipts in column_runs), default=0)
        for column, column_runs in runs.items()
    }
    for column, column_runs in runs.items():
        if longest[column] >= 1 or max(longest.values()) < 1:
            units = ((unit, size) for unit, size, least in UNITS if longest[column] >= least)
            unit, size = next(units, ("s", 1))
            timed = [
                (entry, _deciding(receipts), _seconds(receipts) / size)
                for entry, receipts in column_runs
                if all(receipt.seconds is not None for receipt in receipts)
            ]
            yield from _plot(column, "Duration", timed, f" {unit}")
        counted = [
            (entry, _deciding(receipts), sum(map(executed_tests, receipts)))
            for entry, receipts in column_runs
            if any(receipt.tests for receipt in receipts)
        ]
        yield from _plot(column, "Test count", counted, "")


def _seconds(receipts: Sequence[Receipt]) -> float:
    return sum(receipt.seconds or 0 for receipt in receipts)


def _deciding(receipts: Sequence[Receipt]) -> Receipt:
    """Return the run that gives a point its mark and date: a failure, or else the newest."""
    return max(receipts, key=lambda receipt: (receipt.has_failed, receipt.time))


def _plotted_runs(
    entries: Sequence[CommitOutline], column: str
) -> Iterator[tuple[CommitOutline, tuple[Receipt, ...]]]:
    """Yield the finished runs that decide a column, oldest first and each only once.

    Of ad-hoc commands, only runs of the newest command are comparable, so the others are left out.
    """
    runs = {receipts: entry for entry in entries if (receipts := _runs_in(entry, column))}
    newest = next(iter(runs), None)
    for receipts, entry in reversed(runs.items()):
        comparable = column != AD_HOC or (newest and newest[0].definition == receipts[0].definition)
        if comparable and all(receipt.is_finished for receipt in receipts):
            yield entry, receipts


def _runs_in(entry: CommitOutline, column: str) -> tuple[Receipt, ...]:
    """Return the run of the column's check, or of all its stanza's checks if each has one."""
    cell = entry.cell(column)
    checks = entry.stanzas.get(column) or ([cell.check] if cell else [])
    records = (check.record for check in checks if check.state != CheckState.UNTRUSTED)
    receipts = tuple(record for record in records if isinstance(record, Receipt))
    return receipts if len(receipts) == len(checks) else ()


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
