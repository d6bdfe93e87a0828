"""Notices that a ref has moved, or that a run has started or ended, without starting git."""

import math
import os
import time
from contextlib import suppress

from git_evidence.git.branches import ref_paths
from git_evidence.git.repository import Repository

#: A file system may give one time to all changes within so many seconds.
TIME_RESOLUTION = 2.0


class ChangeDetector:
    """Compares a few files' times, sizes and inodes with those at the last change."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._stamps: dict[str, tuple[int, ...] | None] = {}
        self._recheck_at = math.inf

    def has_changed(self) -> bool:
        """Return whether anything may have changed since this last returned true.

        Each change is reported again a little later, since its time may hide a second change.
        """
        if not self._stamps or any(_stamp(path) != old for path, old in self._stamps.items()):
            self._recheck_at = time.monotonic() + TIME_RESOLUTION
        elif time.monotonic() >= self._recheck_at:
            self._recheck_at = math.inf
        else:
            return False
        self._stamps = {path: _stamp(path) for path in self._paths()}
        return True

    def forget(self) -> None:
        """Make the next look report a change."""
        self._stamps = {}

    def _paths(self) -> list[str]:
        journals = self._repo.journal_dir
        paths = [*ref_paths(self._repo), journals]
        with suppress(OSError):
            paths += (os.path.join(journals, name) for name in os.listdir(journals))
        return paths


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        stat = os.stat(path)
    except OSError:
        return None
    return stat.st_mtime_ns, stat.st_size, stat.st_ino
