"""The explained verdict on a commit, or on the worktree."""

from git_evidence.git.repository import Repository
from git_evidence.operations.explain import Explained, explain
from git_evidence.operations.gate import current_notes, judge_commit, judge_tree
from git_evidence.store.recent import recent_receipts


def look_at_commit(repo: Repository, revision: str) -> Explained:
    commit, notes = repo.commit(revision), current_notes(repo)
    return explain(repo, notes, judge_commit(repo, notes, commit), revision)


def look_at_worktree(repo: Repository) -> Explained:
    from git_evidence.operations.worktree import declared_by, open_worktree, policy_on_disk

    notes, policy = current_notes(repo), policy_on_disk(repo)
    # With no policy, the question is whether the last command's receipt still holds.
    last = [] if policy and policy.checks else recent_receipts(repo, notes)[:1]
    with open_worktree(repo, [p for r in last for p in declared_by(r, "outputs")]) as worktree:
        verdict = judge_tree(notes, worktree.head, worktree.snapshot.tree, worktree.policy)
    return explain(repo, notes, verdict, None)
