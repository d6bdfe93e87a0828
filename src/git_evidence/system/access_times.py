"""Tells which files and folders were read, by their access times.

A path is given one fixed, old access time. Even a `relatime` mount replaces that at the next read,
whichever process makes it.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

UNREAD_NS = 10**18  # in 2001, and an even second, which every file system can store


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
        mark_unread(empty_folder, names := ["a", "b", "link", ""])
        with open(link, "rb") as first, open(copied, "rb") as second, open(copy, "wb") as target:
            first.read()
            if hasattr(os, "copy_file_range"):
                os.copy_file_range(second.fileno(), target.fileno(), 8192)
            else:
                second.read()
        os.listdir(empty_folder)
        read = were_read(empty_folder, names)
    except OSError:
        return AccessSupport()
    return AccessSupport({"a", "b", ""} <= read, "link" in read)


def mark_unread(root: str, paths: Iterable[str]) -> None:
    """Set the access times. That moves the change time too, but not the modification time."""
    for path in (f"{root}/{path}" for path in paths):
        with suppress(OSError):  # it then counts as read
            if (status := os.lstat(path)).st_atime_ns != UNREAD_NS:
                os.utime(path, ns=(UNREAD_NS, status.st_mtime_ns), follow_symlinks=False)


def were_read(root: str, paths: Iterable[str]) -> set[str]:
    """Return those of the paths that were read or removed since `mark_unread`."""
    read = set()
    for path in paths:
        try:
            if os.lstat(f"{root}/{path}").st_atime_ns != UNREAD_NS:
                read.add(path)
        except OSError:
            read.add(path)
    return read
