"""The tree that holds just the paths that some pathspecs select."""

from git_evidence.git.objects import (
    SUBMODULE,
    TREE,
    ObjectStore,
    TreeEntries,
    format_tree,
    object_id,
    read_tree,
)
from git_evidence.model.pathspec import Pathspec, parse_pathspec

Narrowed = tuple[str | None, set[Pathspec]]  # the id unless it is empty, and what added to it


class Narrower:
    """It opens only the folders that are partly selected, each once, and writes nothing."""

    def __init__(self, objects: ObjectStore, pathspecs: tuple[Pathspec, ...]) -> None:
        self._objects = objects
        self._excluding = [one for one in pathspecs if one.excludes]
        self._including = [one for one in pathspecs if not one.excludes] or [parse_pathspec(":/")]
        self._known: dict[tuple[str, bytes], Narrowed] = {}
        self._unwritten: dict[str, bytes] = {}

    def narrow(self, tree: str) -> tuple[str, list[Pathspec]]:
        """Its id, and the pathspecs that add no file to it."""
        narrowed, used = self._folder(tree, b"")
        return narrowed or "", [one for one in self._including if one not in used]

    def store(self, objects: ObjectStore, narrowed: str) -> None:
        """Writes a tree that `narrow` gave, so that git can list it."""
        if data := self._unwritten.pop(narrowed, None):
            objects.write("tree", data)
            for mode, raw_id in read_tree(objects, narrowed).values():
                if mode == TREE:
                    self.store(objects, raw_id.hex())

    def _folder(self, tree: str, prefix: bytes) -> Narrowed:
        if (tree, prefix) not in self._known:
            kept: TreeEntries = {}
            used: set[Pathspec] = set()
            for name, (mode, raw_id) in read_tree(self._objects, tree).items():
                found, by = self._entry(prefix + name, mode, raw_id.hex())
                if found:
                    kept[name] = mode, bytes.fromhex(found)
                    used |= by
            narrowed = object_id("tree", data := format_tree(kept), like=tree)
            self._unwritten[narrowed] = data
            self._known[tree, prefix] = narrowed if kept else None, used
        return self._known[tree, prefix]

    def _entry(self, path: bytes, mode: bytes, entry: str) -> Narrowed:
        if mode != TREE:
            by = {one for one in self._including if one.matches(path, mode == SUBMODULE)}
            keep = by and not any(one.matches(path, mode == SUBMODULE) for one in self._excluding)
            return entry if keep else None, by
        by = {one for one in self._including if one.holds(path)}
        partly = any(one.reaches_into(path) for one in self._including if one not in by)
        if not (by or partly) or any(one.holds(path) for one in self._excluding):
            return None, by
        if partly or any(one.reaches_into(path) for one in self._excluding):
            return self._folder(entry, path + b"/")
        return entry, by
