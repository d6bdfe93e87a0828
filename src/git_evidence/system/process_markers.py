"""Finds a command's processes on Linux, far more quickly than psutil and without its import."""

import os
from contextlib import suppress

Marker = tuple[str, str]  # the name and the value of an environment variable


def members_on_linux(group: int | None, marker: Marker) -> list[int]:
    """Return the ids of the processes that are in the group or have the marker."""
    members = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(OSError):
            if os.getpgid(pid) == group or _has_variable(pid, *marker):
                members.append(pid)
    return members


def _has_variable(pid: int, name: str, value: str) -> bool:
    with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:
        return f"\0{name}={value}\0".encode() in b"\0" + file.read()
