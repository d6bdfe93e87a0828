"""Adds to a verdict why it refuses, and what to type."""

from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.operations.gate import Verdict
from git_evidence.operations.hints import Hints
from git_evidence.operations.stale import Stale, find_stale
from git_evidence.store.notes import Notes
from git_evidence.store.recent import recent_receipts


class Explained(NamedTuple):
    verdict: Verdict
    stale: dict[str | None, Stale]
    hints: list[str]
    of_worktree: bool


def explain(repo: Repository, notes: Notes, verdict: Verdict, source: str | None) -> Explained:
    """`source` is how the user named the commit, or None if the verdict is on the worktree."""
    wanting = not verdict.admitted or any(check.state == "missing" for check in verdict.checks)
    recent = recent_receipts(repo, notes) if wanting else []
    stale = find_stale(repo, notes, verdict, recent)
    checks = [c._replace(state="stale") if c.name in stale else c for c in verdict.checks]
    verdict = verdict._replace(checks=checks)
    advice = Hints(repo, verdict, stale, recent)
    if verdict.admitted:
        hints = []
    elif source is None or verdict.commit is None:
        hints = advice.for_worktree()
    else:
        hints = advice.for_commit(verdict.commit, source)
    return Explained(verdict, stale, hints, of_worktree=source is None)
