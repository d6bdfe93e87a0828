"""Narrows a tree to the paths that some pathspecs select, as for a check with `inputs`."""

from typing import NamedTuple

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

#: The id of a narrowed entry, or None if nothing is left of it; and the pathspecs that matched.
NarrowedEntry = tuple[str | None, set[Pathspec]]


class _Selection(NamedTuple):
    includes: list[Pathspec]
    excludes: list[Pathspec]

    @classmethod
    def of(cls, pathspecs: tuple[Pathspec, ...]) -> "_Selection":
        includes = [spec for spec in pathspecs if not spec.excludes] or [parse_pathspec(":/")]
        return cls(includes, [spec for spec in pathspecs if spec.excludes])


class Narrower:
    """Narrows trees to the files that any of several sets of pathspecs selects.

    It reads only the folders that are partly selected, and each of those once, however many trees
    share it. It computes the new trees' ids itself, and writes nothing until `store` is called.
    """

    def __init__(self, objects: ObjectStore, *pathspec_sets: tuple[Pathspec, ...]) -> None:
        self._objects = objects
        self._selections = list(map(_Selection.of, pathspec_sets))
        self._cache: dict[tuple[str, bytes], NarrowedEntry] = {}  # by a folder's id and path
        self._unwritten_trees: dict[str, bytes] = {}

    def narrow(self, tree: str) -> tuple[str, list[Pathspec]]:
        """Return the narrowed tree's id ("" if it is empty), and the pathspecs that add no file.

        The latter are exact only if there is one set of pathspecs.
        """
        narrowed, matched = self._narrow_folder(tree, b"")
        includes = (spec for selection in self._selections for spec in selection.includes)
        return narrowed or "", [spec for spec in includes if spec not in matched]

    def store(self, objects: ObjectStore, narrowed: str) -> None:
        """Write a tree that `narrow` returned, so that git can list it."""
        if data := self._unwritten_trees.pop(narrowed, None):
            objects.write("tree", data)
            for mode, raw_id in read_tree(objects, narrowed).values():
                if mode == TREE:
                    self.store(objects, raw_id.hex())

    def _narrow_folder(self, tree: str, prefix: bytes) -> NarrowedEntry:
        if (tree, prefix) not in self._cache:
            kept: TreeEntries = {}
            all_matched: set[Pathspec] = set()
            for name, (mode, raw_id) in read_tree(self._objects, tree).items():
                kept_id, matched = self._narrow_entry(prefix + name, mode, raw_id.hex())
                if kept_id:
                    kept[name] = mode, bytes.fromhex(kept_id)
                    all_matched |= matched
            data = format_tree(kept)
            narrowed = object_id("tree", data, sample_id=tree)
            self._unwritten_trees[narrowed] = data
            self._cache[tree, prefix] = narrowed if kept else None, all_matched
        return self._cache[tree, prefix]

    def _narrow_entry(self, path: bytes, mode: bytes, entry_id: str) -> NarrowedEntry:
        """Keep the entry whole if some selection does, and otherwise all that they keep of it."""
        largest: NarrowedEntry = None, set()
        for selection in self._selections:
            narrowed = self._narrow_by(selection, path, mode, entry_id)
            if narrowed[0] == entry_id:
                return narrowed
            if narrowed[0]:
                largest = narrowed
        return largest

    def _narrow_by(
        self, selection: _Selection, path: bytes, mode: bytes, entry_id: str
    ) -> NarrowedEntry:
        includes, excludes = selection
        if mode != TREE:
            is_submodule = mode == SUBMODULE
            matched = {spec for spec in includes if spec.matches(path, is_submodule)}
            is_kept = matched and not any(spec.matches(path, is_submodule) for spec in excludes)
            return entry_id if is_kept else None, matched
        matched = {spec for spec in includes if spec.holds(path)}
        is_partly_included = any(
            spec.reaches_into(path) for spec in includes if spec not in matched
        )
        if not (matched or is_partly_included) or any(spec.holds(path) for spec in excludes):
            return None, matched
        if is_partly_included or any(spec.reaches_into(path) for spec in excludes):
            return self._narrow_folder(entry_id, path + b"/")
        return entry_id, matched
