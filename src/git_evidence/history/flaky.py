"""Which tests both failed and passed among the runs of one check on one tree."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from git_evidence.model.cases import Case, failing, name_of
from git_evidence.model.records import Record


class Run(NamedTuple):
    receipt: Record
    cases: Sequence[Case] | None  # None if they are not in this repository


class FlakyTest(NamedTuple):
    check: str | None
    name: str | None  # None for a check that failed without naming a test
    trees: int
    failures: int
    passes: int
    last_failure: Record


def flaky_among(runs: Sequence[Run]) -> Iterator[FlakyTest]:
    """The runs are oldest first. A test can pass in a run that another test fails."""
    failed: dict[str | None, list[Record]] = {}
    for run in runs:
        for name in _failing(run):
            failed.setdefault(name, []).append(run.receipt)
    passes = dict.fromkeys(failed, 0)
    for run in runs:
        for name in _passing(run, passes.keys()):
            passes[name] += 1
    for name, failures in failed.items():
        if passes[name]:
            yield FlakyTest(failures[-1].check, name, 1, len(failures), passes[name], failures[-1])


def ranked(found: Iterable[FlakyTest]) -> list[FlakyTest]:
    """Summed over trees. First comes what was flaky on the most trees, then what failed most."""
    total: dict[tuple[str | None, str | None], FlakyTest] = {}
    for test in found:
        if before := total.get(key := (test.check, test.name)):
            test = test._replace(
                trees=before.trees + test.trees,
                failures=before.failures + test.failures,
                passes=before.passes + test.passes,
                last_failure=max(before.last_failure, test.last_failure, key=lambda r: r.time),
            )
        total[key] = test
    return sorted(
        total.values(), key=lambda t: (-t.trees, -t.failures, t.check or "", t.name or "")
    )


def _failing(run: Run) -> set[str | None]:
    if run.receipt.result == "pass":
        return set()
    if run.cases is None:
        return {*map(name_of, run.receipt.strings("tests", "failing"))} or {None}
    return {*failing(run.cases)} or {None}


def _passing(run: Run, names: Iterable[str | None]) -> set[str | None]:
    """Without its cases, only a run that passed as a whole speaks for a test."""
    is_pass = run.receipt.result == "pass"
    if run.cases is None:
        return set(names) if is_pass else set()
    passed = {case.name for case in run.cases if case.outcome == "passed"} - _failing(run)
    return {name for name in names if name in passed or (name is None and is_pass)}
