"""Tells which files and folders were read, by their access times.

A path is given one fixed, old access time. Even a `relatime` mount replaces that at the next read,
whichever process makes it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

UNREAD_NS = 10**18  # in 2001, and an even second, which every file system can store
UNKNOWN = -1  # in place of a change time, for a path that counts as touched


class AccessSupport(NamedTuple):
    """Which accesses a file system records."""

    reads: bool = False  # reading a file, copying it, and listing a folder
    links: bool = False  # following a symbolic link


def probe_access_times(empty_folder: str) -> AccessSupport:
    """Try each kind of access in the folder.

    Btrfs and XFS copy a file by sharing its blocks, and do not count that as a read.
    """
    file, copied, link, copy = (f"{empty_folder}/{name}" for name in ("a", "b", "link", "copy"))
    try:
        for path in (file, copied, copy):
            with open(path, "wb") as output:
                output.write(bytes(8192))
        os.symlink("a", link)
        times = AccessTimes("")
        times.reset([file, copied, link, empty_folder])
        with open(link, "rb") as first, open(copied, "rb") as second, open(copy, "wb") as target:
            first.read()
            if hasattr(os, "copy_file_range"):
                os.copy_file_range(second.fileno(), target.fileno(), 8192)
            else:
                second.read()
        os.listdir(empty_folder)
        read, touched = times.accessed()
    except OSError:
        return AccessSupport()
    return AccessSupport(not touched and {file, copied, empty_folder} <= {*read}, link in read)


class AccessTimes:
    """Watches paths that start with `prefix`. Only their times change, and never their mtime."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._change_times: dict[bytes, int] = {}  # by full path, as `reset` left them

    def reset(self, paths: Iterable[str], touched_since_ns: int | None = None) -> None:
        """Mark the paths as unread.

        One counts as touched from the start if it changed at or after `touched_since_ns`.
        """
        for path in (os.fsencode(self._prefix + path) for path in paths):
            self._change_times[path] = UNKNOWN
            with suppress(OSError):
                status = os.lstat(path)
                if touched_since_ns and status.st_ctime_ns >= touched_since_ns:
                    continue
                if status.st_atime_ns != UNREAD_NS:
                    os.utime(path, ns=(UNREAD_NS, status.st_mtime_ns), follow_symlinks=False)
                    status = os.lstat(path)
                self._change_times[path] = status.st_ctime_ns

    def accessed(self) -> tuple[list[str], list[str]]:
        """Return the paths that were read since `reset`, and those that were changed or removed."""
        read, touched, lstat = [], [], os.lstat
        for path, change_time in self._change_times.items():
            try:
                status = lstat(path)
            except OSError:
                touched.append(path)
                continue
            if status.st_atime_ns != UNREAD_NS:
                read.append(path)
            if status.st_ctime_ns != change_time:
                touched.append(path)
        start = len(self._prefix)
        return [os.fsdecode(p)[start:] for p in read], [os.fsdecode(p)[start:] for p in touched]
