"""Advisory file locks, which the system releases when their process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def locked(folder: str, how: int) -> Iterator[int]:
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, how)
        yield lock
    finally:
        os.close(lock)


def is_alone(lock: int) -> bool:
    """Whether nobody else uses the outbox. From then on, nobody can start to."""
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
