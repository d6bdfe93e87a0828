"""Merges another repository's notes or artifacts into ours. Nothing of either side is dropped."""

import time
from collections.abc import Callable
from functools import cache

from git_evidence.git.objects import (
    TREE,
    GitObject,
    ObjectStore,
    TreeEntries,
    is_file,
    read_tree,
    require_object,
    write_commit,
    write_tree,
)
from git_evidence.git.refs import advance_ref
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.store.fanout import MAX_KEY_LENGTH, Fanout, subtree

PUBLISH_MESSAGE = "Publish evidence"  # the title of a commit that is made to be pushed
FileMerger = Callable[
    [ObjectStore, str, str], str
]  # from our file and theirs to the one that is kept


def keep_ours(objects: ObjectStore, ours: str, theirs: str) -> str:
    """For artifacts, which are named by their content."""
    return ours


def merge_into_ref(
    repo: Repository,
    objects: ObjectStore,
    ref: str,
    theirs: str,
    join: FileMerger,
    since: str | None = None,
) -> bool:
    """Leaves `ref` a descendant of the commit `theirs`, and says whether it gained anything.

    If `ref` descends from the commit `since`, what that had already is taken to be here.
    """
    other, gained = Fanout.from_target(objects, ref, require_object(objects, theirs)).root, False

    def successor(old: GitObject | None) -> str | None:
        nonlocal gained
        own = Fanout.from_target(objects, ref, old).root
        merged_before = since if old and since and repo.is_ancestor(since, old.id) else None
        assert other
        known = Fanout.load(objects, merged_before).root
        tree = _Union(objects, join).of(own, other, known, 0) if own else other
        gained = tree != own
        if old is None or (gained and tree == other and repo.is_ancestor(old.id, theirs)):
            return theirs
        if not gained and repo.is_ancestor(theirs, old.id):
            return None
        return write_commit(objects, tree, old.id, "Merge evidence", int(time.time()), theirs)

    advance_ref(repo, ref, successor)
    return gained


class _Union:
    """It reads only the folders that both sides have, and that differ; and each pair once."""

    def __init__(self, objects: ObjectStore, join: FileMerger) -> None:
        self._objects = objects
        self._join = join
        self.of = cache(self._of)

    def _of(self, own: str, other: str, known: str | None, digits: int) -> str:
        if other in (own, known) or digits >= MAX_KEY_LENGTH:
            return own
        ours, theirs, earlier = map(self._entries, (own, other, known))
        merged = theirs | ours
        displaced = []
        for name, (mode, raw_id) in theirs.items() - ours.items():
            own_mode, own_id = merged[name]
            if own_id == raw_id:
                continue
            if mode == own_mode == TREE:
                joined = self.of(own_id.hex(), raw_id.hex(), subtree(earlier, name), digits + 2)
            elif is_file(mode) and is_file(own_mode):
                try:
                    joined = self._join(self._objects, own_id.hex(), raw_id.hex())
                except ObjectTooLarge:
                    if digits + 2 >= MAX_KEY_LENGTH or len(name) <= 2:
                        raise
                    joined = raw_id.hex()
                    displaced.append(name)
            elif mode == TREE if len(name) == 2 else is_file(mode):  # what a look-up expects there
                joined = raw_id.hex()
            else:
                continue
            merged[name] = (mode, bytes.fromhex(joined))
        # Of two files that are too large to join, ours moves a level down, where look-ups go too.
        for name in displaced:
            below = write_tree(self._objects, {name[2:]: ours[name]})
            if there := subtree(merged, name[:2]):
                below = self.of(below, there, None, digits + 2)
            merged[name[:2]] = (TREE, bytes.fromhex(below))
        if merged in (ours, theirs):
            return own if merged == ours else other
        return write_tree(self._objects, merged)

    def _entries(self, tree: str | None) -> TreeEntries:
        return read_tree(self._objects, tree, self._objects.size_guard) if tree else {}
