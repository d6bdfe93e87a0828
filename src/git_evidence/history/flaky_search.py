"""Finds the tests that both failed and passed on one tree."""

from collections.abc import Iterable, Iterator, Sequence

from git_evidence.explain.weakened import cases_of
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.history.flaky import FlakyTest, Run, flaky_among, ranked
from git_evidence.model.records import Record
from git_evidence.model.verdict import less_aside


def flaky_tests(
    repo: Repository, verdicts: Iterable[Verdict], checks: Sequence[str] = ()
) -> list[FlakyTest]:
    """The worst first. Runs on uncommitted changes to these commits count too."""
    contested: dict[tuple[str, str], list[Record]] = {}
    for verdict in verdicts:
        for key, receipts in _contested(verdict):
            if not checks or any(receipt.check in checks for receipt in receipts):
                contested[key] = max(contested.get(key, []), receipts, key=len)
    return ranked(
        test
        for receipts in contested.values()
        for test in flaky_among([Run(one, cases_of(repo, one)) for one in receipts])
    )


def _contested(verdict: Verdict) -> Iterator[tuple[tuple[str, str], list[Record]]]:
    """The finished runs of a definition on a subject, where there are several and one failed."""
    groups: dict[tuple[str, str], list[Record]] = {}
    for receipt in verdict.note.receipts:
        groups.setdefault((receipt.subject, receipt.definition), []).append(receipt)
    for key, receipts in groups.items():
        if len(receipts) > 1 and any(receipt.result == "fail" for receipt in receipts):
            own = [r for r in less_aside(receipts) if r.is_finished]
            if own := [receipt for receipt in own if not verdict.trust.objection(receipt)]:
                yield key, own
