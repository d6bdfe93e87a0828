"""Finds what runs have made or touched in a clean copy, without reading all of its folders.

`git clean` would read every folder, and still leave a named pipe, a nested `.git` and a changed
mode. Instead each folder has a stamp, which changes when an entry is added, removed or renamed, and
only the folders with another stamp are read.

Git notices a touched file, but only by whole seconds. So a folder that was written in the second in
which a run starts gets no stamp, and the exact change times of its files are read.
"""

import os
import stat
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.objects import (
    SUBMODULE,
    TREE,
    ObjectStore,
    entry_finder,
    entry_or_root,
    read_tree,
)

NANOSECONDS_PER_SECOND = 10**9
MAX_TICK_WAIT = 0.02  # seconds; where the clock is coarser, more files merely count as touched

#: By a folder's path, which is empty for the root or ends in a slash. Zero is no stamp.
FolderStamps = Mapping[str, int]


class Leftovers(NamedTuple):
    """How some folders on disk differ from those of a tree."""

    untracked: list[str]
    touched: list[str]  # files of the tree whose content, mode or links may have changed
    missing: list[str]
    folders: list[str]  # those of the folders that the tree has


def stamp_folders(root: str, folders: Iterable[str], now_ns: int) -> dict[str, int]:
    this_second_ns = now_ns - now_ns % NANOSECONDS_PER_SECOND
    statuses = {folder: os.lstat(f"{root}/{folder}") for folder in folders}
    return {
        folder: _stamp(s) if s.st_mtime_ns < this_second_ns and s.st_ctime_ns < now_ns else 0
        for folder, s in statuses.items()
    }


def changed_folders(root: str, stamps: FolderStamps) -> list[str]:
    """Return the folders whose stamp is not the given one."""
    changed = []
    for folder, stamp in stamps.items():
        try:
            if _stamp(os.lstat(f"{root}/{folder}")) != stamp:
                changed.append(folder)
        except OSError:
            changed.append(folder)
    return changed


def touched_since(root: str, files: Iterable[str], since_ns: int) -> list[str]:
    """Return the files that are gone, or whose change time is not before the given one."""
    touched = []
    for path in files:
        try:
            if os.lstat(f"{root}/{path}").st_ctime_ns >= since_ns:
                touched.append(path)
        except OSError:
            touched.append(path)
    return touched


def _stamp(status: os.stat_result) -> int:
    return status.st_ino << 64 | status.st_ctime_ns


def open_up(root: str, folder: str, mode: int) -> bool:
    """Give a folder this mode. Return False if it is no folder, or is reached through a link."""
    path = f"{root}/{folder}".removesuffix("/")
    if os.path.realpath(path) != path or not os.path.isdir(path):
        return False
    if os.lstat(path).st_mode != mode:
        os.chmod(path, stat.S_IMODE(mode))
    return True


def find_leftovers(
    objects: ObjectStore, tree: str, root: str, folders: Iterable[str], since_ns: int, mode: int
) -> Leftovers:
    """Compare these folders with the tree's, and give them `mode`. Submodules are not entered."""
    found, entry_at = Leftovers([], [], [], []), entry_finder(objects)
    for folder in sorted(folders):
        kind, folder_id = entry_or_root(entry_at, tree, folder) or (b"", "")
        if kind != TREE:
            continue
        found.folders.append(folder)
        if not open_up(root, folder, mode):
            continue
        expected = read_tree(objects, folder_id)
        for entry in list(os.scandir(f"{root}/{folder}")):
            name, is_folder = os.fsencode(entry.name), entry.is_dir(follow_symlinks=False)
            if name not in expected or is_folder != (expected[name][0] in (TREE, SUBMODULE)):
                found.untracked.append(folder + entry.name)
                continue
            del expected[name]
            if not is_folder and entry.stat(follow_symlinks=False).st_ctime_ns >= since_ns:
                found.touched.append(folder + entry.name)
        found.missing.extend(folder + os.fsdecode(name) for name in expected)
    return found


def next_tick(clock: Path) -> int:
    """Wait for the file system's clock to advance, by touching `clock`, and return its time."""
    clock.touch()
    start_ns, deadline = clock.stat().st_ctime_ns, time.monotonic() + MAX_TICK_WAIT
    while True:
        clock.touch()
        if (now_ns := clock.stat().st_ctime_ns) > start_ns or time.monotonic() > deadline:
            return now_ns
        time.sleep(0.0005)
