"""Finds the commit and the two runs that show a test to be flaky."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from git_evidence.explain.weakened import stored_test_cases
from git_evidence.gate.decision import Verdict
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.history.flaky import CheckRun, FlakyTest, flaky_among
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import without_experiments


class FlakyRuns(NamedTuple):
    """A flaky test, with a run in which it passed on the tree of its last failure."""

    test: FlakyTest
    commit: Commit
    passed: Receipt

    @property
    def failed(self) -> Receipt:
        return self.test.last_failure


def flaky_runs(
    repo: Repository, verdicts: Sequence[Verdict], tests: Sequence[FlakyTest]
) -> list[FlakyRuns]:
    """Return the runs of each of the tests, which `flaky_tests` found in these verdicts."""
    cases_of = cache(partial(stored_test_cases, repo))

    @cache
    def flaky_between(*receipts: Receipt) -> set[tuple[str | None, Receipt]]:
        runs = [CheckRun(receipt, cases_of(receipt)) for receipt in receipts]
        return {(test.name, test.last_failure) for test in flaky_among(runs)}

    holders: dict[Receipt, list[Verdict]] = {test.last_failure: [] for test in tests}
    for verdict in verdicts:
        for failure in holders.keys() & verdict.note.receipts:
            holders[failure].append(verdict)
    found = (next(_pairs(test, holders[test.last_failure], flaky_between), None) for test in tests)
    return list(filter(None, found))


def _pairs(
    test: FlakyTest,
    holders: Sequence[Verdict],
    flaky_between: Callable[[Receipt, Receipt], set[tuple[str | None, Receipt]]],
) -> Iterator[FlakyRuns]:
    """Yield each run in which the test passed, with a commit whose notes hold its failure too.

    A commit with the very tree that failed comes first, and so does a run that passed as a whole.
    """
    failure = test.last_failure
    for verdict in sorted(holders, key=lambda verdict: verdict.tree != failure.tree):
        assert verdict.commit
        alike = [
            receipt
            for receipt in reversed(verdict.note.receipts)
            if (receipt.subject, receipt.definition) == (failure.subject, failure.definition)
        ]
        for run in sorted(without_experiments(alike), key=lambda run: run.has_failed):
            counts = run.is_finished and not verdict.trust.objection(run)
            if counts and (test.name, failure) in flaky_between(failure, run):
                yield FlakyRuns(test, verdict.commit, run)
