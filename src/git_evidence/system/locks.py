"""Advisory locks on files and folders.

A lock is released when its file is closed, so a process that dies leaves no stale lock.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

Lockable = int | IO[bytes]  # an open file, or the descriptor of a file or a folder


def lock_shared(file: Lockable) -> None:
    """Take a shared lock, waiting for any exclusive lock to be released."""
    fcntl.flock(file, fcntl.LOCK_SH)


def lock_exclusive(file: Lockable) -> None:
    """Take an exclusive lock, waiting for all other locks to be released."""
    fcntl.flock(file, fcntl.LOCK_EX)


def try_lock_shared(file: Lockable) -> bool:
    """Take a shared lock if that needs no waiting, and return whether it was taken."""
    return _try_lock(file, fcntl.LOCK_SH)


def try_lock_exclusive(file: Lockable) -> bool:
    """Take an exclusive lock if that needs no waiting, and return whether it was taken.

    A failed attempt also releases a shared lock that was held through `file`.
    """
    return _try_lock(file, fcntl.LOCK_EX)


def _try_lock(file: Lockable, operation: int) -> bool:
    try:
        fcntl.flock(file, operation | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def open_folder(folder: str) -> Iterator[int]:
    """Yield a descriptor by which the folder can be locked until the block ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def shared_folder_lock(folder: str) -> Iterator[int]:
    """Hold a shared lock on the folder, and yield the descriptor that holds it."""
    with open_folder(folder) as descriptor:
        lock_shared(descriptor)
        yield descriptor


@contextmanager
def exclusive_folder_lock(folder: str) -> Iterator[None]:
    with open_folder(folder) as descriptor:
        lock_exclusive(descriptor)
        yield
