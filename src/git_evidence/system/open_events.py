"""Tells which files and folders were opened, by Linux's inotify."""

import ctypes
import errno
import os
import struct
import threading
from collections.abc import Iterable
from contextlib import ExitStack, suppress

from git_evidence.system.readiness import wait_until_ready

IN_OPEN, IN_Q_OVERFLOW, IN_ONLYDIR = 0x20, 0x4000, 0x1000000
EVENT_HEADER = struct.Struct("iIII")  # the watch, the mask, a cookie, and the length of the name
READ_BYTES = 1 << 20
PAUSE_SECONDS = 0.005  # between two rounds, so that not every event wakes the thread


class OpenEvents(ExitStack):
    """Watches folders below `root` until it is closed. Their paths are empty or end in a slash.

    Raises OSError if the system has no inotify, or the user has too many watches.
    """

    def __init__(self, root: str, folders: Iterable[str]) -> None:
        super().__init__()
        self.opened: set[str] = set()  # the watched folders, and the names directly in them
        self.is_complete = True  # whether no event was lost
        libc = ctypes.CDLL(None, use_errno=True)
        if not hasattr(libc, "inotify_init1"):
            raise OSError(errno.ENOSYS, "this system has no inotify")
        with ExitStack() as stack:
            self._events = _checked(libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK))
            stack.callback(os.close, self._events)
            self._folders = {}  # by watch
            for folder in folders:
                path, mask = os.fsencode(f"{root}/{folder}"), IN_OPEN | IN_ONLYDIR
                self._folders[_checked(libc.inotify_add_watch(self._events, path, mask))] = folder
            # The kernel queues only so many events, so a thread takes them as they come.
            has_ended, end = os.pipe()
            stack.callback(os.close, has_ended)
            thread = threading.Thread(target=self._collect, args=[has_ended], daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(os.write, end, b".")
            self.callback(os.close, end)
            self.push(stack.pop_all())

    def _collect(self, has_ended: int) -> None:
        is_last_round = False
        while not is_last_round:
            is_last_round = has_ended in wait_until_ready(to_read=[self._events, has_ended])
            with suppress(BlockingIOError):
                while True:
                    self._add_events(os.read(self._events, READ_BYTES))
            wait_until_ready(to_read=[has_ended], timeout=PAUSE_SECONDS)

    def _add_events(self, data: bytes) -> None:
        start = 0
        while start < len(data):
            watch, mask, _, length = EVENT_HEADER.unpack_from(data, start)
            start += EVENT_HEADER.size + length
            name = data[start - length : start].rstrip(b"\0")
            if mask & IN_Q_OVERFLOW:
                self.is_complete = False
            elif mask & IN_OPEN:
                self.opened.add(self._folders[watch] + os.fsdecode(name))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
