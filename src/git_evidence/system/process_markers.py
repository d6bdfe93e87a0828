"""Finds a command's processes by their group, or by an environment variable that marks them."""

import os
import signal
import sys
from contextlib import suppress

Marker = tuple[str, str]  # the name and the value of an environment variable


def end_marked(group: int | None, marker: Marker, first_signal: int = signal.SIGKILL) -> None:
    """Send `first_signal` to the command's processes, and then kill those that remain.

    `group` is the command's process group, if that is known. Only its processes have `marker`.
    """
    if sys.platform == "linux" and not _has_any_on_linux(group, marker):
        return
    from git_evidence.system.process_tree import end_tree  # spares most runs the import of psutil

    end_tree(group, marker, first_signal)


def has_marker_on_linux(pid: int, marker: Marker) -> bool:
    with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
        return f"\0{marker[0]}={marker[1]}\0".encode() in b"\0" + file.read()


def _has_any_on_linux(group: int | None, marker: Marker) -> bool:
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getpgid(pid) == group or has_marker_on_linux(pid, marker):
                return True
    return False
