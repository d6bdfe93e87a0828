"""The explained verdict on a commit, or on the worktree."""

from git_evidence.git.repository import Repository
from git_evidence.model.policy import Check
from git_evidence.operations.explain import Explained, explain
from git_evidence.operations.gate import current_notes, judge_commit, judge_tree
from git_evidence.store.notes import Notes
from git_evidence.store.recent import recent_receipts


def look_at_commit(repo: Repository, revision: str) -> Explained:
    commit, notes = repo.commit(revision), current_notes(repo)
    return explain(repo, notes, judge_commit(repo, notes, commit), revision)


def look_at_worktree(repo: Repository) -> Explained:
    from git_evidence.operations.worktree import open_worktree, policy_on_disk

    notes, policy = current_notes(repo), policy_on_disk(repo)
    products = [] if policy and policy.checks else _left_by_last_run(repo, notes)
    with open_worktree(repo, products) as worktree:
        verdict = judge_tree(notes, worktree.head, worktree.snapshot.tree, worktree.policy)
    return explain(repo, notes, verdict, None)


def _left_by_last_run(repo: Repository, notes: Notes) -> list[str]:
    """The reports and outputs of the last ad-hoc command, which its snapshot left out."""
    last = next((r for r in recent_receipts(repo, notes) if r.check is None), None)
    if last is None:
        return []
    paths = last.strings("spec", "junit") + last.strings("spec", "outputs")
    return Check(None, (), last.text("spec", "dir") or ".").from_root(paths)
