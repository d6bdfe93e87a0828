"""Removes from a clean copy everything that a run made or touched.

`git clean` is not enough: it would leave a named pipe, a nested `.git` and a changed mode.
"""

import os
import time
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from git_evidence.system.folders import OpenFolder

NANOSECONDS_PER_SECOND = 10**9
MAX_TICK_WAIT = 0.02  # seconds; where the clock is coarser, more files merely count as touched


class TouchTracker:
    """Tells which files of a copy were touched after their checkout, with few calls of stat.

    Git's own comparison is quicker, but sees only whole seconds. So git is trusted for the files
    that were written in an earlier second than the run's start, as long as it has found no change.
    Only the other files, the suspects, have their exact change time read.
    """

    def __init__(self) -> None:
        self._checkout_end_ns = 0
        self._suspects: set[str] = set()

    def note_checkout(self, paths: Iterable[str], index: Path) -> None:
        """Note that git has just written these files, and then `index`."""
        previous_end_ns, self._checkout_end_ns = self._checkout_end_ns, _next_tick(index)
        previous_second = previous_end_ns // NANOSECONDS_PER_SECOND
        if previous_second < self._checkout_end_ns // NANOSECONDS_PER_SECOND:
            self._suspects = set()
        self.suspect(paths)

    def suspect(self, paths: Iterable[str]) -> None:
        self._suspects.update(paths)

    def was_touched(self, path: str, entry: os.DirEntry[str]) -> bool:
        if path not in self._suspects:
            return False
        return entry.stat(follow_symlinks=False).st_ctime_ns >= self._checkout_end_ns


def _next_tick(file: Path) -> int:
    """Wait until the file system's clock passes this file's change time, and return that clock."""
    written_ns, deadline = file.stat().st_ctime_ns, time.monotonic() + MAX_TICK_WAIT
    clock = file.with_name("clock")
    while True:
        clock.touch()
        if (now_ns := clock.stat().st_ctime_ns) > written_ns or time.monotonic() > deadline:
            return now_ns
        time.sleep(0.0005)


class LeftoverRemover(NamedTuple):
    """Removes everything but the untouched `files` and the `submodules`, which it never enters."""

    files: Container[str]
    submodules: Container[str]
    touches: TouchTracker
    folder_mode: int  # every folder is reset to this

    def clean_folder(self, name: str, prefix: str = "", parent: OpenFolder | None = None) -> int:
        """Clean a folder, following no link, and return how many files and submodules remain."""
        with OpenFolder(name, parent) as folder:
            folder.set_mode(self.folder_mode)
            return self._clean_entries(folder, prefix)

    def _clean_entries(self, folder: OpenFolder, prefix: str) -> int:
        kept_count = 0
        for entry in folder.entries():
            path = prefix + entry.name
            if not entry.is_dir(follow_symlinks=False):
                if path in self.files and not self.touches.was_touched(path, entry):
                    kept_count += 1
                else:
                    folder.remove_file(entry.name)
            elif path in self.submodules:
                kept_count += 1
            elif kept_inside := self.clean_folder(entry.name, f"{path}/", folder):
                kept_count += kept_inside
            else:
                folder.remove_empty_folder(entry.name)
        return kept_count
