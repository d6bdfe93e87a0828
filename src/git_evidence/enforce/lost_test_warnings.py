"""Warns an admitted push of the tests that failed on its branches, and no longer run."""

from collections.abc import Iterator
from contextlib import suppress

from git_evidence.enforce.push_text import MAX_EXPLAINED, describe_commit
from git_evidence.gate.branch_failures import branch_of, failures_on
from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import Push, PushedCommit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.system.terminal import Line, warning_line


def lost_test_warnings(repo: Repository, push: Push) -> Iterator[Line]:
    """Yield the warnings for the first of the pushed tips that have any. This never refuses."""
    tips, count = {tip.id for _, tip in push.tips}, 0
    for judged in {j.commit.id: j for j in push.judged if j.commit.id in tips}.values():
        with suppress(EvidenceError):  # such as a note over the size limit
            if lines := _warning(repo, push, judged):
                yield from lines
                count += 1
        if count == MAX_EXPLAINED:
            return


def _warning(repo: Repository, push: Push, judged: PushedCommit) -> list[Line]:
    verdict = judged.outcome
    if not (isinstance(verdict, Verdict) and any(r.tests for r in verdict.note.receipts)):
        return []
    branch = branch_of(repo, judged.commit, push.default_branch.tip)
    if not failures_on(push.notes, branch):
        return []
    # Imported here, to spare a branch on which no test has failed.
    from git_evidence.explain.lost_failures import lost_failures_by_check

    if not (by_check := lost_failures_by_check(repo, push.notes, verdict, branch)):
        return []
    from git_evidence.explain.status_text import weakened_lines  # spares an honest fix

    heading = warning_line(f"{describe_commit(judged)} has lost tests since a failure")
    return [heading, *weakened_lines(by_check.values())]
