"""Adds to a verdict why it refuses, and what to type."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.explain.run_hints import RunHints
from git_evidence.explain.stale import StaleReceipt, as_stale, find_stale
from git_evidence.explain.team_hints import TeamHints
from git_evidence.gate.decision import Verdict
from git_evidence.git.history import start_is_pushed
from git_evidence.git.repository import Repository
from git_evidence.store.notes import Notes
from git_evidence.store.recent import recent_receipts

if TYPE_CHECKING:
    from git_evidence.explain.weakened import WeakenedTests
    from git_evidence.model.policy_change import PolicyChange
else:  # as in gate.py
    PolicyChange = WeakenedTests = object


class Explanation(NamedTuple):
    verdict: Verdict
    stale: dict[str | None, StaleReceipt]
    hints: list[str]
    of_worktree: bool
    pending: PolicyChange | None = None  # no part of this verdict, but a push would be refused
    weakened: Mapping[str | None, WeakenedTests] = {}


def explain(
    repo: Repository,
    notes: Notes,
    verdict: Verdict,
    source: str | None,
    pending: PolicyChange | None = None,
    remote: str | None = None,
) -> Explanation:
    """`source` is how the user named the commit, or None if the verdict is on the worktree."""
    wanting = not verdict.admitted or any(check.state == "missing" for check in verdict.checks)
    if not verdict.admitted and verdict.commit:
        start_is_pushed(repo, verdict.commit)
    recent = recent_receipts(repo, notes) if wanting else []
    stale = find_stale(repo, notes, verdict, recent)
    verdict = as_stale(verdict, stale)
    team = TeamHints(repo, notes, verdict, remote)
    to_run = [check for check in verdict.checks if check.refuses and not team.mends(check)]
    advice = RunHints(repo, verdict._replace(checks=to_run), stale, recent, team.after_a_run())
    if not to_run:
        hints = []
    elif source is None or verdict.commit is None:
        hints = advice.for_worktree()
    else:
        hints = advice.for_commit(verdict.commit)
    hints = team.around(hints, verdict.unapproved or pending)
    return Explanation(verdict, stale, hints, source is None, pending)


def explain_to_a_client(repo: Repository, notes: Notes, verdict: Verdict) -> Explanation:
    from git_evidence.explain.team_hints import from_the_server

    stale = find_stale(repo, notes, verdict, [])
    return Explanation(as_stale(verdict, stale), stale, from_the_server(verdict), False)
