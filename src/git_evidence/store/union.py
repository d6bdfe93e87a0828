"""Merges another repository's notes or artifacts into ours. Nothing of either side is dropped."""

import time
from collections.abc import Callable

from git_evidence.git.objects import (
    TREE,
    Object,
    Objects,
    is_file,
    read_tree,
    write_commit,
    write_tree,
)
from git_evidence.git.refs import advance
from git_evidence.git.repository import Repository
from git_evidence.store.fanout import LONGEST_KEY, Fanout

Join = Callable[[Objects, str, str], str]  # from our file and theirs to the one that is kept


def absorb(
    repo: Repository, objects: Objects, ref: str, theirs: str, join: Join, since: str | None = None
) -> bool:
    """Leaves `ref` a descendant of the commit `theirs`, and says whether it gained anything.

    What the commit `since` had already is taken to be here.
    """
    other, known = Fanout.of(objects, theirs).root, Fanout.of(objects, since).root
    gained = False

    def successor(old: Object | None) -> str | None:
        nonlocal gained
        own = Fanout.at(objects, ref, old).root
        assert other
        tree = _union(objects, join, own, other, known, 0) if own else other
        gained = tree != own
        if old is None or (gained and tree == other and repo.is_ancestor(old.id, theirs)):
            return theirs
        if not gained and repo.is_ancestor(theirs, old.id):
            return None
        return write_commit(objects, tree, old.id, "Merge evidence", int(time.time()), theirs)

    advance(repo, ref, successor)
    return gained


def _union(objects: Objects, join: Join, own: str, other: str, known: str | None, at: int) -> str:
    """It reads only the folders that both sides have, and that differ."""
    if other in (own, known) or at >= LONGEST_KEY:
        return own
    ours, theirs = read_tree(objects, own), read_tree(objects, other)
    earlier = read_tree(objects, known) if known else {}
    merged = theirs | ours
    for name, (mode, raw_id) in theirs.items() - ours.items():
        own_mode, own_id = merged[name]
        if own_id == raw_id:
            continue
        if mode == own_mode == TREE:
            was_mode, was_id = earlier.get(name, (None, b""))
            was = was_id.hex() if was_mode == TREE else None
            joined = _union(objects, join, own_id.hex(), raw_id.hex(), was, at + 2)
            merged[name] = (TREE, bytes.fromhex(joined))
        elif is_file(mode) and is_file(own_mode):
            merged[name] = (mode, bytes.fromhex(join(objects, own_id.hex(), raw_id.hex())))
        elif mode == TREE if len(name) == 2 else is_file(mode):  # what a look-up expects there
            merged[name] = (mode, raw_id)
    return own if merged == ours else other if merged == theirs else write_tree(objects, merged)
