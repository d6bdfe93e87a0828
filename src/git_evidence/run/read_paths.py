"""Turns what a check did in a copy into the `reads` of its receipt: those outside its inputs."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from git_evidence.gate.reads import reads_digest
from git_evidence.git.objects import TREE, ObjectStore, read_shared_tree
from git_evidence.git.read_observer import Accesses
from git_evidence.model.paths import folders_above
from git_evidence.model.pathspec import parse_pathspec, selects, selects_all_in
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Reads
from git_evidence.model.records import Receipt
from git_evidence.model.reuse import MAX_READ_PATHS

MAX_UNFOLDED = 8  # paths; more than these become one, if that loses nothing
ATTRIBUTES = ".gitattributes"  # git reads it for the check, to write the files beside and below it


def reads_outside_inputs(
    objects: ObjectStore, check: Check, tree: str, accesses: Accesses, needs: Sequence[Receipt]
) -> Reads:
    """Return the check's reads, with those in the receipts of the checks that it needs."""
    for need in needs:
        if not (need.reads and need.reads.digest):
            return _inherited_limit(need)
    finder = _PathFinder(objects, check, accesses, [need.reads for need in needs if need.reads])
    files, folders, subtrees, _, _ = finder.find("", tree, False, False)
    if len(files) + len(folders) + len(subtrees) > MAX_READ_PATHS:
        return Reads(whole_tree=f"it read more than {MAX_READ_PATHS} paths outside its inputs")
    paths = {
        "files": sorted(path or "./" for path in files),
        "folders": sorted(path[:-1] or "." for path in folders),
        "subtrees": sorted(path[:-1] or "." for path in subtrees),
    }
    listed = {key: value for key, value in paths.items() if value}
    return Reads.from_json(listed | {"digest": reads_digest(objects, Reads.from_json(paths), tree)})


def _inherited_limit(need: Receipt) -> Reads:
    if need.reads and need.reads.whole_tree:
        return Reads(whole_tree=f"it needs {need.check}, which counts for its own tree only")
    return Reads(unobserved=f"it needs {need.check}, whose reads were not observed")


class _Found(NamedTuple):
    """The paths in and below one folder. Those of folders are empty or end in a slash."""

    files: list[str]
    folders: list[str]
    subtrees: list[str]
    has_all_files: bool  # whether each file there was read, or is an input
    has_all_names: bool  # likewise for the names in each folder


class _PathFinder:
    def __init__(
        self, objects: ObjectStore, check: Check, accesses: Accesses, needs: Sequence[Reads]
    ) -> None:
        self._objects = objects
        self._inputs = [
            tuple(parse_pathspec(text, one.dir) for text in one.inputs)
            for one in (check, *check.needed_tables)
        ]
        self._files = {*accesses.files, *(p.removeprefix("./") for n in needs for p in n.files)}
        self._subtrees = _as_folders(path for need in needs for path in need.subtrees)
        named = _as_folders(path for need in needs for path in need.folders)
        paths = (*self._files, *self._subtrees, *accesses.folders, *named)
        innermost = {path[: path.rfind("/") + 1] for path in paths}
        #: The folders that were listed, or that lead to something that was read.
        self._used = {above for folder in innermost for above in folders_above(folder)}

    def find(self, folder: str, tree: str, is_all_read: bool, is_all_listed: bool) -> _Found:
        """Walk one folder. The flags say what a need's receipt has for a folder above it."""
        is_all_read = is_all_read or folder in self._files
        is_all_listed = is_all_read or is_all_listed or folder in self._subtrees
        if any(selects_all_in(specs, os.fsencode(folder)) for specs in self._inputs):
            return _Found([], [], [], True, True)
        if not (is_all_listed or folder in self._used):
            return _Found([], [], [], False, False)
        files, folders, subtrees, has_all_files, has_all_names = [], [folder], [], True, True
        for raw_name, (mode, raw_id) in read_shared_tree(self._objects, tree).items():
            path = folder + (name := os.fsdecode(raw_name))
            if mode == TREE:
                below = self.find(f"{path}/", raw_id.hex(), is_all_read, is_all_listed)
                files += below.files
                folders += below.folders
                subtrees += below.subtrees
                has_all_files &= below.has_all_files
                has_all_names &= below.has_all_names
            elif is_all_read or path in self._files or name == ATTRIBUTES:
                files += [] if self._is_input(path) else [path]
            else:
                has_all_files = has_all_files and self._is_input(path)
        if has_all_files and len(files) > MAX_UNFOLDED:
            return _Found([folder], [], [], True, True)
        if has_all_names and len(folders) + len(subtrees) > MAX_UNFOLDED:
            folders, subtrees = [], [folder]
        return _Found(files, folders, subtrees, has_all_files, has_all_names)

    def _is_input(self, path: str) -> bool:
        return any(selects(specs, os.fsencode(path)) for specs in self._inputs)


def _as_folders(paths: Iterable[str]) -> set[str]:
    return {"" if path == "." else f"{path}/" for path in paths}
