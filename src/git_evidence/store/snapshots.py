"""Protects the snapshots of dirty worktrees from `git gc`."""

from git_evidence.git.objects import TREE, GitObject, ObjectStore, read_tree
from git_evidence.git.refs import advance_ref, remove_reflog
from git_evidence.git.repository import Repository
from git_evidence.model.refs import SNAPSHOTS_REF
from git_evidence.store.fanout import FANOUT_DEPTH, Fanout


def keep_snapshot(repo: Repository, tree: str) -> None:
    """Make a tree reachable from the snapshots ref.

    One ref serves all snapshots. It points to a tree, not a commit, so `git log --all` skips it.
    """

    def next_root(old: GitObject | None) -> str | None:
        old_root = old.id if old else None
        new_root = Fanout(repo.objects, old_root).write({tree: (TREE, tree)})
        return new_root if new_root != old_root else None

    advance_ref(repo, SNAPSHOTS_REF, next_root)
    remove_reflog(repo, SNAPSHOTS_REF)  # `git gc` complains of a tree in a reflog


def kept_snapshots(objects: ObjectStore, root: str | None) -> set[str]:
    """Return the ids of the snapshots in `root`, the tree that the snapshots ref points to."""
    level = {root} if root else set()
    for _ in range(FANOUT_DEPTH + 1):
        entries = (entry for tree in level for entry in read_tree(objects, tree).values())
        level = {raw_id.hex() for mode, raw_id in entries if mode == TREE}
    return level
