"""Whether a commit is what is on disk, as far as a hook has the time to find out."""

import os
from collections.abc import Sequence

from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record

LARGE_INDEX = 2 << 20  # bytes, or some 20,000 files: past it, `git status` outweighs the hook


def is_on_disk(
    repo: Repository, commit: Commit, policy: Policy, recent: Sequence[Record]
) -> bool | None:
    """None if it would take too long to tell. Reports and outputs do not count."""
    head = repo.head()
    if not (repo.has_worktree and head and head.tree == commit.tree):
        return False
    if os.path.exists(repo.index) and os.path.getsize(repo.index) > LARGE_INDEX:
        return None
    entries = repo.status()
    untracked = [entry[3:] for entry in entries if entry.startswith("??")]
    if len(untracked) < len(entries) or not untracked:
        return not entries
    from git_evidence.runner.products import products_among

    products = products_among(repo.root, policy.products, untracked)
    return products.union(*(receipt.artifacts for receipt in recent[:1])) >= set(untracked)
