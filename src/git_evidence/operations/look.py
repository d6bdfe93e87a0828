"""The explained verdict on a commit, or on the worktree."""

from git_evidence.git.repository import Repository
from git_evidence.operations.explain import Explained, explain
from git_evidence.operations.gate import current_notes, judge_commit, judge_tree


def look_at_commit(repo: Repository, revision: str) -> Explained:
    commit, notes = repo.commit(revision), current_notes(repo)
    return explain(repo, notes, judge_commit(repo, notes, commit), revision)


def look_at_worktree(repo: Repository) -> Explained:
    from git_evidence.operations.worktree import open_worktree

    notes = current_notes(repo)
    with open_worktree(repo, as_last_run=True) as worktree:
        verdict = judge_tree(notes, worktree.head, worktree.snapshot.tree, worktree.policy)
    return explain(repo, notes, verdict, None)
