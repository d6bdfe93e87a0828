"""What is known about a clean copy from one run to the next."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.leftovers import FolderStamps, changed_folders, open_up
from git_evidence.system.checked_json import read_checked_json
from git_evidence.system.folders import ensure_folder, is_folder, remove_path, remove_unless_file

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
    #: Whether access times were reset. That moves change times, so git can no longer go by those.
    has_reset_times: bool = False


def read_state(state_dir: Path, name: str) -> CopyState | None:
    fields = read_checked_json(state_dir / name)
    return CopyState(*fields) if fields and len(fields) == len(CopyState._fields) else None


def _read_last_state(state_dir: Path) -> CopyState | None:
    return read_state(state_dir, INTACT) or read_state(state_dir, IN_USE)


def submodule_state_dir(state_dir: Path, path: str) -> Path:
    return state_dir / hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def mend_state_dir(state_dir: Path) -> None:
    """Remove what is neither a regular file nor a submodule's state, such as a link or a pipe."""
    if not is_folder(str(state_dir)):
        remove_path(str(state_dir))
        return
    ensure_folder(str(state_dir))
    for path in list(state_dir.iterdir()):
        if re.fullmatch("[0-9a-f]{16}", path.name):
            mend_state_dir(path)
        else:
            remove_unless_file(str(path))


def touched_files(root: str, state_dir: Path) -> Iterator[str]:
    """Yield the files in the tree's folders at `root` that were written since it was filled."""
    if not (state := _read_last_state(state_dir)):
        return
    for folder in state.folders:
        with suppress(OSError):
            for entry in list(os.scandir(f"{root}/{folder}")):
                is_touched = entry.stat(follow_symlinks=False).st_ctime_ns >= state.ready_ns
                if is_touched and not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
    for path in state.submodules:
        inside = touched_files(f"{root}/{path}", submodule_state_dir(state_dir, path))
        yield from (f"{path}/{name}" for name in inside)


def untracked_folders(root: str, state_dir: Path) -> Iterator[str]:
    """Yield the outermost folders that were made in the copy at `root` since it was filled."""
    if not (state := _read_last_state(state_dir)):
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
