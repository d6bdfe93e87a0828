"""Merges another repository's notes or artifacts into ours, as a union that drops nothing."""

from collections.abc import Callable, Iterable
from functools import cache

from git_evidence.git.objects import (
    TREE,
    GitObject,
    ObjectStore,
    TreeEntries,
    is_file,
    read_tree,
    require_object,
    write_tree,
)
from git_evidence.git.refs import advance_ref
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.store.fanout import MAX_KEY_LENGTH, Fanout, subtree
from git_evidence.store.local_commits import write_local_commit

PUBLISH_MESSAGE = "Publish evidence"  # the title of a commit that is made to be pushed
MERGE_MESSAGE = "Merge evidence"

#: Takes the ids of our blob and theirs, and returns the id of the merged blob.
FileMerger = Callable[[ObjectStore, str, str], str]


def keep_ours(objects: ObjectStore, ours: str, theirs: str) -> str:
    """Return our blob. This is the `FileMerger` for artifacts, which are named by their content."""
    return ours


def merge_into_ref(
    repo: Repository,
    objects: ObjectStore,
    ref: str,
    theirs: str,
    merge_file: FileMerger,
    since: str | None = None,
) -> bool:
    """Merge the commit `theirs` into `ref`, and return whether the ref's tree gained anything.

    `since` is a commit that may have been merged before. If `ref` descends from it, the folders
    that are the same in `since` and `theirs` are skipped.
    """
    their_tree = Fanout.from_target(objects, ref, require_object(objects, theirs)).root
    gained = False

    def next_commit(old: GitObject | None) -> str | None:
        nonlocal gained
        our_tree = Fanout.from_target(objects, ref, old).root
        base = since if old and since and repo.is_ancestor(since, old.id) else None
        assert their_tree
        base_tree = Fanout.load(objects, base).root
        merger = _TreeMerger(objects, merge_file)
        tree = merger.merge(our_tree, their_tree, base_tree, 0) if our_tree else their_tree
        gained = tree != our_tree
        if old is None:
            return theirs
        if not gained and repo.is_ancestor(theirs, old.id):
            return None
        return write_local_commit(repo, objects, tree, [old.id, theirs], MERGE_MESSAGE)

    advance_ref(repo, ref, next_commit)
    return gained


def merge_trees_into_ref(
    repo: Repository, objects: ObjectStore, ref: str, trees: Iterable[str], merge_file: FileMerger
) -> bool:
    """Merge these trees into `ref` without their history, and return whether it gained anything."""
    their_trees, gained = list(trees), False

    def next_commit(old: GitObject | None) -> str | None:
        nonlocal gained
        merger = _TreeMerger(objects, merge_file)
        tree = our_tree = Fanout.from_target(objects, ref, old).root
        for their_tree in their_trees:
            tree = merger.merge(tree, their_tree, None, 0) if tree else their_tree
        if not (tree and (gained := tree != our_tree)):
            return None
        return write_local_commit(repo, objects, tree, [old.id] if old else [], MERGE_MESSAGE)

    advance_ref(repo, ref, next_commit)
    return gained


class _TreeMerger:
    """Merges two fanout trees. It reads only the folders that both have and that differ."""

    def __init__(self, objects: ObjectStore, merge_file: FileMerger) -> None:
        self._objects = objects
        self._merge_file = merge_file
        self.merge = cache(self._merge)  # a pair of folders may occur at many paths

    def _merge(self, our_tree: str, their_tree: str, base_tree: str | None, digits: int) -> str:
        """Return the id of the merged folder, whose path spells the first `digits` of a key."""
        if their_tree in (our_tree, base_tree) or digits >= MAX_KEY_LENGTH:
            return our_tree
        ours, theirs, base = map(self._entries, (our_tree, their_tree, base_tree))
        merged = theirs | ours
        too_large = []
        for name, (their_mode, their_id) in theirs.items() - ours.items():
            our_mode, our_id = merged[name]
            if our_id == their_id:
                continue
            if our_mode == their_mode == TREE:
                new_id = self.merge(our_id.hex(), their_id.hex(), subtree(base, name), digits + 2)
            elif is_file(our_mode) and is_file(their_mode):
                try:
                    new_id = self._merge_file(self._objects, our_id.hex(), their_id.hex())
                except ObjectTooLarge:
                    if digits + 2 >= MAX_KEY_LENGTH or len(name) <= 2:
                        raise
                    new_id = their_id.hex()
                    too_large.append(name)
            elif _is_expected_mode(name, their_mode):
                new_id = their_id.hex()
            else:
                continue
            merged[name] = (their_mode, bytes.fromhex(new_id))
        # Of two blobs that are too large to merge, ours moves down a level, where look-ups find it.
        for name in too_large:
            folder = write_tree(self._objects, {name[2:]: ours[name]})
            if existing_folder := subtree(merged, name[:2]):
                folder = self.merge(folder, existing_folder, None, digits + 2)
            merged[name[:2]] = (TREE, bytes.fromhex(folder))
        if merged in (ours, theirs):
            return our_tree if merged == ours else their_tree
        return write_tree(self._objects, merged)

    def _entries(self, tree: str | None) -> TreeEntries:
        return read_tree(self._objects, tree, self._objects.size_guard) if tree else {}


def _is_expected_mode(name: bytes, mode: bytes) -> bool:
    """Return whether a look-up would use this entry: a folder of two digits, or else a file."""
    return mode == TREE if len(name) == 2 else is_file(mode)
