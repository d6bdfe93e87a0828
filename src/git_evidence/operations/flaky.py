"""Finds the tests that both failed and passed on one tree."""

from collections.abc import Iterable, Iterator

from git_evidence.git.repository import Repository
from git_evidence.model.flaky import FlakyTest, Run, flaky_among, ranked
from git_evidence.model.record import Record
from git_evidence.operations.gate import Verdict
from git_evidence.operations.weakened import cases_of


def flaky_tests(repo: Repository, verdicts: Iterable[Verdict]) -> list[FlakyTest]:
    """The worst first. Commits that share a subject count once."""
    return ranked(
        test
        for receipts in _contested(verdicts)
        for test in flaky_among([Run(one, cases_of(repo, one)) for one in receipts])
    )


def _contested(verdicts: Iterable[Verdict]) -> Iterator[list[Record]]:
    """The finished runs of a definition on a subject, where there are several and one failed."""
    seen = set()
    for verdict in verdicts:
        for check in (check for check in verdict.checks if check.record):
            own = [r for r in verdict.receipts_of(check) if r.is_finished]
            own = [receipt for receipt in own if receipt not in check.untrusted]
            if len(own) > 1 and any(receipt.result == "fail" for receipt in own):
                if (key := (own[0].subject, own[0].definition)) not in seen:
                    yield own
                seen.add(key)
