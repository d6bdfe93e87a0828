"""Which tests both failed and passed among the runs of one check on one tree."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from git_evidence.explain.weakened import stored_test_cases
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, failing_names, stored_test_name
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import without_experiments


class CheckRun(NamedTuple):
    receipt: Receipt
    cases: Sequence[CaseResult] | None  # None if they are not in this repository


class FlakyTest(NamedTuple):
    check: str | None
    name: str | None  # None for a check that failed without naming a test
    trees: int
    failures: int
    passes: int
    last_failure: Receipt


def flaky_among(runs: Sequence[CheckRun]) -> Iterator[FlakyTest]:
    """The runs are oldest first. A test can pass in a run that another test fails."""
    failed: dict[str | None, list[Receipt]] = {}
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


def _failing(run: CheckRun) -> set[str | None]:
    if run.receipt.result == Result.PASS:
        return set()
    if run.cases is None:
        return {*map(stored_test_name, run.receipt.tests.failing if run.receipt.tests else ())} or {
            None
        }
    return {*failing_names(run.cases)} or {None}


def _passing(run: CheckRun, names: Iterable[str | None]) -> set[str | None]:
    """Without its cases, only a run that passed as a whole speaks for a test."""
    is_pass = run.receipt.result == Result.PASS
    if run.cases is None:
        return set(names) if is_pass else set()
    passed = {case.name for case in run.cases if case.outcome == "passed"} - _failing(run)
    return {name for name in names if name in passed or (name is None and is_pass)}


def flaky_tests(
    repo: Repository, verdicts: Iterable[Verdict], checks: Sequence[str] = ()
) -> list[FlakyTest]:
    """The worst first. Runs on uncommitted changes to these commits count too."""
    contested: dict[tuple[str, str], list[Receipt]] = {}
    for verdict in verdicts:
        for key, receipts in _contested(verdict):
            if not checks or any(receipt.check in checks for receipt in receipts):
                contested[key] = max(contested.get(key, []), receipts, key=len)
    return ranked(
        test
        for receipts in contested.values()
        for test in flaky_among([CheckRun(one, stored_test_cases(repo, one)) for one in receipts])
    )


def _contested(verdict: Verdict) -> Iterator[tuple[tuple[str, str], list[Receipt]]]:
    """The finished runs of a definition on a subject, where there are several and one failed."""
    groups: dict[tuple[str, str], list[Receipt]] = {}
    for receipt in verdict.note.receipts:
        groups.setdefault((receipt.subject, receipt.definition), []).append(receipt)
    for key, receipts in groups.items():
        if len(receipts) > 1 and any(receipt.result == Result.FAIL for receipt in receipts):
            own = [r for r in without_experiments(receipts) if r.is_finished]
            if own := [receipt for receipt in own if not verdict.trust.objection(receipt)]:
                yield key, own
