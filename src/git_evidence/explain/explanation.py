"""Adds to a verdict why it refuses, and what to type."""

from collections.abc import Mapping
from typing import NamedTuple

from git_evidence.explain.check_groups import has_many_checks
from git_evidence.explain.push_outlook import push_outlook
from git_evidence.explain.run_hints import RunHints, copy_failure_hints
from git_evidence.explain.stale import StaleReceipt, as_stale, find_stale
from git_evidence.explain.team_hints import TeamHints, server_hints
from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.git.history import start_is_pushed
from git_evidence.git.objects import entry_at
from git_evidence.git.repository import Repository
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.hints import Hint
from git_evidence.model.verdict import CheckState, PolicyChange
from git_evidence.store.local_records import created_locally, recent_receipts
from git_evidence.store.notes import Notes


class Explanation(NamedTuple):
    """A verdict, with what a user needs to understand it and to act on it."""

    verdict: Verdict
    stale: dict[str | None, StaleReceipt]  # by check
    hints: list[Hint]
    of_worktree: bool
    #: For `verify` without `--base`: a change that its verdict allows, and a push would refuse.
    change_to_warn_of: PolicyChange | None = None
    weakened: Mapping[str | None, WeakenedTests] = {}  # by check
    push_would_help: bool = False  # whether to suggest `git evidence push` before the hints


def explain(
    repo: Repository,
    notes: Notes,
    verdict: Verdict,
    *,
    of_worktree: bool = False,
    change_to_warn_of: PolicyChange | None = None,
    remote: str | None = None,
    may_suggest_push: bool = False,
) -> Explanation:
    """Explain a verdict to the user of this clone. `remote` is the one being pushed to, if any."""
    has_missing = any(check.state == CheckState.MISSING for check in verdict.checks)
    if verdict.refused and verdict.commit:
        start_is_pushed(repo, verdict.commit)
    local_receipts = recent_receipts(repo, notes) if verdict.refused or has_missing else []
    if local_receipts and has_many_checks(verdict.policy):  # one run of them all is not recent
        on_subjects = reversed(created_locally(repo, verdict.note.receipts))
        local_receipts = list(dict.fromkeys([*local_receipts, *on_subjects]))
    worktree = WorktreeState(repo, verdict.policy, local_receipts)
    stale = find_stale(repo, notes, verdict, local_receipts, None if of_worktree else worktree)
    verdict = as_stale(verdict, stale)
    team = TeamHints(repo, notes, verdict, remote, worktree)
    hints = []
    if to_run := [
        check for check in verdict.checks if check.refuses and not team.has_hint_for(check)
    ]:
        then_sign = team.must_sign_by_hand()
        runs = RunHints(repo, verdict, to_run, stale, local_receipts, then_sign, worktree)
        commit = None if of_worktree else verdict.commit
        hints = runs.for_commit(commit) if commit else runs.for_worktree()
    hints = team.added_to(hints, verdict.unapproved_change or change_to_warn_of)
    if verdict.undecided and verdict.undecided.hint:
        hints.append(verdict.undecided.hint)
    explanation = Explanation(verdict, stale, hints, of_worktree, change_to_warn_of)
    if not may_suggest_push or team.must_sign_by_hand():
        return explanation
    would_help, setup_hints = push_outlook(repo, verdict, hints, worktree, local_receipts)
    return explanation._replace(hints=[*hints, *setup_hints], push_would_help=would_help)


def explain_on_server(repo: Repository, notes: Notes, verdict: Verdict) -> Explanation:
    """Explain a verdict to someone who pushes here, and whose clone the server cannot see."""
    stale = find_stale(repo, notes, verdict, [])
    ignores_files = bool(entry_at(repo.objects, verdict.tree, ".gitignore"))
    hints = [*copy_failure_hints(repo, verdict), *server_hints(verdict, ignores_files)]
    return Explanation(as_stale(verdict, stale), stale, hints, False)
