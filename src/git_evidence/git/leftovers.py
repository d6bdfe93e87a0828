"""Takes out of a clean copy all that a run made or touched.

`git clean` would leave a pipe, a nested `.git` and a changed mode.
"""

import os
import time
from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from git_evidence.system.folders import OpenFolder

SECOND = 10**9
LONGEST_TICK = 0.02  # seconds; where the clock is coarser, more files merely count as touched


def _next_tick(file: Path) -> int:
    """A time by the file system's clock that is later than this file's, and not in the future."""
    written, give_up = file.stat().st_ctime_ns, time.monotonic() + LONGEST_TICK
    clock = file.with_name("clock")
    while True:
        clock.touch()
        if (now := clock.stat().st_ctime_ns) > written or time.monotonic() > give_up:
            return now
        time.sleep(0.0005)


class Touches:
    """Tells which files of a copy were touched after they were written, with few calls of stat.

    Git's own comparison is quicker, and counts whole seconds. So it is believed for the files
    from an earlier second than the run's start, as long as it has found nothing.
    """

    def __init__(self) -> None:
        self._since = 0
        self._doubted: set[str] = set()

    def written(self, paths: Iterable[str], index: Path) -> None:
        before, self._since = self._since, _next_tick(index)
        if before // SECOND < self._since // SECOND:
            self._doubted = set()
        self.doubt(paths)

    def doubt(self, paths: Iterable[str]) -> None:
        self._doubted.update(paths)

    def touched(self, path: str, entry: os.DirEntry[str]) -> bool:
        return (
            path in self._doubted and entry.stat(follow_symlinks=False).st_ctime_ns >= self._since
        )


class Sweep(NamedTuple):
    """The files stay unless they were touched. The submodules are not entered."""

    files: Container[str]
    submodules: Container[str]
    touches: Touches
    folder_mode: int

    def folder(self, name: str, prefix: str = "", parent: OpenFolder | None = None) -> int:
        """Gives how many files and submodules stay. It follows no link."""
        with OpenFolder(name, parent) as opened:
            opened.set_mode(self.folder_mode)
            return self._entries(opened, prefix)

    def _entries(self, folder: OpenFolder, prefix: str) -> int:
        left = 0
        for entry in folder.entries():
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                inside = (
                    1 if path in self.submodules else self.folder(entry.name, f"{path}/", folder)
                )
                left += inside
                if not inside:
                    folder.remove_empty_folder(entry.name)
            elif path in self.files and not self.touches.touched(path, entry):
                left += 1
            else:
                folder.remove_file(entry.name)
        return left
