"""Narrows a tree to the paths that some pathspecs select, as for a check with `inputs`."""

from typing import NamedTuple

from git_evidence.git.objects import (
    SUBMODULE,
    TREE,
    ObjectStore,
    TreeEntries,
    format_tree,
    object_id,
    read_shared_tree,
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


class _NarrowedFolder(NamedTuple):
    source: str  # the id of the whole folder
    entry: NarrowedEntry
    kept: TreeEntries


class Narrower:
    """Narrows trees to the files that any of several sets of pathspecs selects.

    It reads only the folders that are partly selected, and only where they differ from the last
    tree's. It computes the new trees' ids itself, and writes nothing until `store` is called.
    """

    def __init__(self, objects: ObjectStore, *pathspec_sets: tuple[Pathspec, ...]) -> None:
        self._objects = objects
        self._selections = list(map(_Selection.of, pathspec_sets))
        self._includes = [spec for selection in self._selections for spec in selection.includes]
        self._last: dict[bytes, _NarrowedFolder] = {}  # by path, which is empty or ends in a slash

    def narrow(self, tree: str) -> tuple[str, list[Pathspec]]:
        """Return the narrowed tree's id ("" if it is empty), and the pathspecs that add no file.

        The latter are exact only if there is one set of pathspecs.
        """
        narrowed, matched = self._narrow_folder(tree, b"")
        return narrowed or "", [spec for spec in self._includes if spec not in matched]

    def store(self, objects: ObjectStore, tree: str, prefix: bytes = b"") -> None:
        """Write the narrowed form of the tree, so that git can list it."""
        self._narrow_folder(tree, prefix)
        kept, whole = self._last[prefix].kept, read_shared_tree(self._objects, tree)
        for name in (name for name, entry in kept.items() if entry != whole[name]):
            self.store(objects, whole[name][1].hex(), prefix + name + b"/")
        objects.write("tree", format_tree(kept))

    def _narrow_folder(self, tree: str, prefix: bytes) -> NarrowedEntry:
        last = self._last.get(prefix)
        if last and last.source == tree:
            return last.entry
        entries = read_shared_tree(self._objects, tree)
        names = [spec.next_name(prefix) for spec in self._includes]
        kept: TreeEntries = {}
        all_matched: set[Pathspec] = set()
        for name in entries if None in names else {n for n in names if n and n in entries}:
            mode, raw_id = entries[name]
            kept_id, matched = self._narrow_entry(prefix + name, mode, raw_id.hex())
            if kept_id:
                kept[name] = mode, bytes.fromhex(kept_id)
                all_matched |= matched
        narrowed = object_id("tree", format_tree(kept), sample_id=tree) if kept else None
        self._last[prefix] = _NarrowedFolder(tree, (narrowed, all_matched), kept)
        return narrowed, all_matched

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
