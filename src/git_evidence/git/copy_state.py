"""What is known about a clean copy from one run to the next."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.leftovers import FolderStamps, changed_folders, open_up
from git_evidence.system.checked_json import read_checked_json

#: The names of the state's file. It is renamed while a command runs, and stays so after a kill or
#: a void run. While the copy is being filled, it has neither name.
INTACT, IN_USE = "intact", "in-use"


class CopyState(NamedTuple):
    """A copy as its last checkout left it."""

    tree: str
    settings: str  # a digest of what else decides the files' bytes
    index_stamp: list[int]
    ready_ns: int  # by the file system's clock; a file that changed since then was touched
    folder_mode: int
    folders: FolderStamps  # all of the tree's
    submodules: list[str]


def read_state(state_dir: Path, name: str) -> CopyState | None:
    fields = read_checked_json(state_dir / name)
    return CopyState(*fields) if fields and len(fields) == len(CopyState._fields) else None


def submodule_state_dir(state_dir: Path, path: str) -> Path:
    return state_dir / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def untracked_folders(root: str, state_dir: Path) -> Iterator[str]:
    """Yield the outermost folders that were made in the copy at `root` since it was filled."""
    if not (state := read_state(state_dir, INTACT) or read_state(state_dir, IN_USE)):
        return
    for folder in sorted(changed_folders(root, state.folders)):
        if not open_up(root, folder, state.folder_mode):
            continue
        for entry in list(os.scandir(f"{root}/{folder}")):
            path = folder + entry.name
            is_tracked = f"{path}/" in state.folders or path in state.submodules
            if entry.is_dir(follow_symlinks=False) and not is_tracked and entry.name != ".git":
                yield path
    for path in state.submodules:
        inside = untracked_folders(f"{root}/{path}", submodule_state_dir(state_dir, path))
        yield from (f"{path}/{name}" for name in inside)
