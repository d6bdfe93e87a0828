"""The explained verdict on a commit, or on the worktree, by what this repository knows."""

from contextlib import suppress

from git_evidence.git.history import HistoryCut
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.policy_change import PolicyChange
from git_evidence.operations.authority import Authority
from git_evidence.operations.explain import Explained, explain
from git_evidence.operations.gate import Verdict, current_notes, judge_tree
from git_evidence.operations.policies import policy_of


def judge_here(repo: Repository, commit: Commit) -> Verdict:
    notes, own = current_notes(repo), policy_of(repo, commit.tree) or Policy()
    policy = Authority.as_fetched(repo, notes).once_merged(commit, own)
    return judge_tree(repo, notes, commit, commit.tree, policy)


def look_at_commit(repo: Repository, revision: str) -> Explained:
    commit = repo.commit(revision)
    return _look(repo, commit, commit.tree, policy_of(repo, commit.tree) or Policy(), revision)


def look_at_worktree(repo: Repository) -> Explained:
    from git_evidence.operations.worktree import open_worktree

    with open_worktree(repo, as_last_run=True) as worktree:
        return _look(repo, worktree.head, worktree.snapshot.tree, worktree.policy, None)


def _look(
    repo: Repository, commit: Commit | None, tree: str, own: Policy, revision: str | None
) -> Explained:
    notes = current_notes(repo)
    authority = Authority.as_fetched(repo, notes)
    asks = any(check.witnesses > 1 or check.host_classes for check in own.checks)
    witnessed = asks and authority.wants_witnesses(repo.ref_named(revision or "HEAD"))
    verdict = judge_tree(repo, notes, commit, tree, authority.once_merged(commit, own), witnessed)
    return explain(repo, notes, verdict, revision, pending_change(authority, commit, own))


def pending_change(authority: Authority, commit: Commit | None, own: Policy) -> PolicyChange | None:
    """What a push would need an approval for."""
    with suppress(HistoryCut):
        change = authority.change(commit, own, False) if commit else None
        return change if change and not change.approval else None
    return None
