"""Keeps the trees of dirty runs from `git gc`."""

from git_evidence.git.objects import TREE, GitObject, ObjectStore, read_tree
from git_evidence.git.refs import advance_ref, remove_reflog
from git_evidence.git.repository import Repository
from git_evidence.model.refs import SNAPSHOTS_REF
from git_evidence.store.fanout import FANOUT_DEPTH, Fanout


def keep_snapshot(repo: Repository, tree: str) -> None:
    """One ref however many runs there are, and to a tree, which `git log --all` passes over."""

    def successor(old: GitObject | None) -> str | None:
        root = old.id if old else None
        new = Fanout(repo.objects, root).write({tree: (TREE, tree)})
        return new if new != root else None

    advance_ref(repo, SNAPSHOTS_REF, successor)
    remove_reflog(repo, SNAPSHOTS_REF)  # `git gc` complains of a tree in a reflog


def kept_snapshots(objects: ObjectStore, root: str | None) -> set[str]:
    level = {root} if root else set()
    for _ in range(FANOUT_DEPTH + 1):
        entries = (entry for tree in level for entry in read_tree(objects, tree).values())
        level = {raw_id.hex() for mode, raw_id in entries if mode == TREE}
    return level
