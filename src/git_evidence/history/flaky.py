"""Finds the tests that both failed and passed among the runs of one check on one tree."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from git_evidence.explain.weakened import stored_test_cases
from git_evidence.gate.decision import TreeEvidence, Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, failing_names, stored_test_name
from git_evidence.model.note import Note
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.model.reuse import had_same_files
from git_evidence.model.tool_differences import tool_differences
from git_evidence.model.verdict import without_experiments


class CheckRun(NamedTuple):
    receipt: Receipt
    cases: Sequence[CaseResult] | None  # None if they are not in this repository


class FlakyTest(NamedTuple):
    """A test that both failed and passed, on `trees` different trees."""

    check: str | None
    name: str | None  # None for a check that failed without naming a test
    trees: int
    failures: int
    passes: int
    last_failure: Receipt


def flaky_among(runs: Sequence[CheckRun]) -> Iterator[FlakyTest]:
    """Yield the flaky tests in these runs, which are of one check and tree, and oldest first.

    A test counts as passed even in a run that failed because of another test. A failure and a
    pass with different tools, packages or reads say nothing about a test, so they are not a pair.
    """
    failed: dict[str | None, list[Receipt]] = {}
    for run in runs:
        for name in _failing_names(run):
            failed.setdefault(name, []).append(run.receipt)
    passed: dict[str | None, list[Receipt]] = {name: [] for name in failed}
    for run in runs:
        for name in _passing_names(run, passed.keys()):
            passed[name].append(run.receipt)
    is_pair = cache(
        lambda one, other: had_same_files(one, other) and not tool_differences(one, other)
    )
    for name in failed:
        failures = [f for f in failed[name] if any(is_pair(f, p) for p in passed[name])]
        passes = [p for p in passed[name] if any(is_pair(f, p) for f in failures)]
        if passes:
            yield FlakyTest(failures[-1].check, name, 1, len(failures), len(passes), failures[-1])


def ranked(tests: Iterable[FlakyTest]) -> list[FlakyTest]:
    """Add up each test's counts, and sort by the most trees and then by the most failures."""
    total: dict[tuple[str | None, str | None], FlakyTest] = {}
    for test in tests:
        if earlier := total.get(key := (test.check, test.name)):
            last_failure = max(earlier.last_failure, test.last_failure, key=lambda r: r.time)
            test = test._replace(
                trees=earlier.trees + test.trees,
                failures=earlier.failures + test.failures,
                passes=earlier.passes + test.passes,
                last_failure=last_failure,
            )
        total[key] = test
    return sorted(
        total.values(),
        key=lambda test: (-test.trees, -test.failures, test.check or "", test.name or ""),
    )


def _failing_names(run: CheckRun) -> set[str | None]:
    """Return the tests that failed in the run, or {None} if it failed without naming a test."""
    if run.receipt.result == Result.PASS:
        return set()
    if run.cases is None:
        listed = run.receipt.tests.failing if run.receipt.tests else ()
        return {*map(stored_test_name, listed)} or {None}
    return {*failing_names(run.cases)} or {None}


def _passing_names(run: CheckRun, names: Iterable[str | None]) -> set[str | None]:
    """Return those of `names` that passed in the run.

    If the run's test cases are not stored, a test counts as passed only if the whole run passed.
    """
    is_pass = run.receipt.result == Result.PASS
    if run.cases is None:
        return set(names) if is_pass else set()
    passed = {case.name for case in run.cases if case.outcome == "passed"} - _failing_names(run)
    return {name for name in names if name in passed or (name is None and is_pass)}


def flaky_tests(
    repo: Repository, commits: Iterable[TreeEvidence | Verdict], checks: Sequence[str] = ()
) -> list[FlakyTest]:
    """Return the flaky tests of these commits, worst first, optionally only of some `checks`.

    Runs on uncommitted changes to these commits count too. Signatures are verified only for the
    runs that could show a flaky test.
    """
    groups: dict[tuple[str, str], list[Receipt]] = {}
    for commit in commits:
        names = {*checks, *(c.name for c in commit.policy.checks if c.stanza in checks)}
        for key, receipts in _runs_with_a_failure(commit.note):
            if not checks or any(receipt.check in names for receipt in receipts):
                trusted = [receipt for receipt in receipts if not commit.trust.objection(receipt)]
                groups[key] = max(groups.get(key, []), trusted, key=len)
    tests: list[FlakyTest] = []
    for receipts in groups.values():
        runs = [CheckRun(receipt, stored_test_cases(repo, receipt)) for receipt in receipts]
        tests += flaky_among(runs)
    return ranked(tests)


def _runs_with_a_failure(note: Note) -> Iterator[tuple[tuple[str, str], list[Receipt]]]:
    """Yield each subject and definition that has several runs, of which at least one failed.

    Each comes with those of its runs that finished and are not set aside.
    """
    groups: dict[tuple[str, str], list[Receipt]] = {}
    for receipt in note.receipts:
        groups.setdefault((receipt.subject, receipt.definition), []).append(receipt)
    for key, receipts in groups.items():
        if len(receipts) > 1 and any(receipt.result == Result.FAIL for receipt in receipts):
            yield key, [receipt for receipt in without_experiments(receipts) if receipt.is_finished]
