"""Lock files that name their holder, and exist only while they are held or after a kill."""

import os
from collections.abc import Callable
from contextlib import ExitStack, suppress

from git_evidence.system.locks import try_lock_exclusive


class LockIsHeld(Exception):
    def __init__(self, holder: bytes) -> None:
        self.process_id = int(holder) if holder.isdigit() else None


def take_lock_file(path: str, on_creation: Callable[[str], None]) -> ExitStack:
    """Lock the file without waiting, or raise `LockIsHeld`. Closing the result releases it."""
    while True:
        with ExitStack() as stack:
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
            stack.callback(os.close, descriptor)
            if not try_lock_exclusive(descriptor):
                raise LockIsHeld(os.read(descriptor, 20).strip())
            if _is_still_at(path, descriptor):  # or its last holder has just removed it
                stack.callback(_remove, path)
                on_creation(path)
                with suppress(OSError):  # on a full disk, the lock works without the holder's name
                    os.write(descriptor, b"%-20d" % os.getpid())
                return stack.pop_all()


def _is_still_at(path: str, descriptor: int) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(descriptor))
    except FileNotFoundError:
        return False


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
