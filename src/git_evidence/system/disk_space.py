"""Tells whether a disk has filled up."""

import errno
import os
import shutil
from collections.abc import Callable
from contextlib import suppress

PROBE_BYTES = 64 << 10
LITTLE_SPACE_BYTES = 1 << 30
NO_SPACE_WORDS = (b"no space left on device", b"enospc")
LONGEST_WORDS = max(map(len, NO_SPACE_WORDS))


def is_full(folder: str) -> bool:
    """Return whether a small file cannot be written there, for lack of space, inodes or quota."""
    probe = os.path.join(folder, "space-probe")
    try:
        with open(probe, "wb") as file:
            file.write(bytes(PROBE_BYTES))
    except OSError as error:
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    finally:
        with suppress(OSError):
            os.unlink(probe)
    return False


class DiskFullWatcher:
    """Tells whether the disk of a folder filled up while a command ran.

    Many tools remove a file that they could not finish, so the disk need not be full afterwards.
    A failed command that says so is believed, but only if the disk has little space.
    """

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._was_reported = False

    def reading(self, feed: Callable[[bytes], None]) -> Callable[[bytes], None]:
        """Return a function that reads one stream of the command's output, and passes it on."""
        tail = b""

        def read(chunk: bytes) -> None:
            nonlocal tail
            text = tail + chunk.lower()
            if any(words in text for words in NO_SPACE_WORDS):
                self._was_reported = True
            tail = text[-LONGEST_WORDS:]
            feed(chunk)

        return read

    def has_filled_up(self, has_failed: bool) -> bool:
        if is_full(self._folder):
            return True
        with suppress(OSError):
            if has_failed and self._was_reported:
                return shutil.disk_usage(self._folder).free < LITTLE_SPACE_BYTES
        return False
