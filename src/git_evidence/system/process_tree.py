"""Ends a command and every process that it started, and waits for a process to end."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

from git_evidence.system.process_markers import Marker, members_on_linux

CLEANUP_SECONDS = 2.0  # between the first signal and SIGKILL


def end_tree(group: int | None, marker: Marker, first_signal: int) -> None:
    """Signal the processes in the group or with the marker, and kill them if they do not end."""
    if not (processes := _find_processes(group, marker)):
        return
    _send_signal(group, processes, first_signal)
    deadline = time.monotonic() + CLEANUP_SECONDS
    while time.monotonic() < deadline and any(map(_is_alive, processes)):
        time.sleep(0.02)
    _send_signal(group, processes | _find_processes(group, marker), signal.SIGKILL)


def wait_for_exit(pid: int) -> None:
    """Wait until a process, which need not be our child, has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        while _is_alive(process):
            time.sleep(0.05)


def _find_processes(group: int | None, marker: Marker) -> set[psutil.Process]:
    """Return the processes that are in the group or have the marker, and their descendants.

    The marker finds a process that has left the group and whose parent has exited.
    """
    find_members = members_on_linux if sys.platform == "linux" else _members_elsewhere
    members: set[psutil.Process] = set()
    for pid in find_members(group, marker):
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)) not in members:
                members |= {process, *process.children(recursive=True)}
    return members


def _members_elsewhere(group: int | None, marker: Marker) -> list[int]:
    members, (name, value) = [], marker
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getpgid(pid) == group or psutil.Process(pid).environ().get(name) == value:
                members.append(pid)
    return members


def _send_signal(group: int | None, processes: set[psutil.Process], number: int) -> None:
    """Signal the group, and each of the processes that is outside it."""
    if group is not None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
    for process in processes:
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) != group:
                process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
