"""Ends a command and every process that it started."""

import os
import signal
import sys
import time
from contextlib import suppress

import psutil

CLEANUP_SECONDS = 2.0  # between the first signal and SIGKILL


def end_tree(group: int | None, marker: tuple[str, str], first_signal: int) -> None:
    """Send `first_signal` to the command's processes, and then kill those that remain.

    `group` is the command's process group, if that is known. `marker` is the name and value of an
    environment variable that only this command's processes have.
    """
    if not (processes := _find_processes(group, marker)):
        return
    _send_signal(group, processes, first_signal)
    deadline = time.monotonic() + CLEANUP_SECONDS
    while time.monotonic() < deadline and any(map(_is_alive, processes)):
        time.sleep(0.02)
    _send_signal(group, processes | _find_processes(group, marker), signal.SIGKILL)


def kill_marked(marker: tuple[str, str]) -> None:
    """Kill the processes that have this environment variable and value, and their descendants."""
    end_tree(None, marker, signal.SIGKILL)


def _find_processes(group: int | None, marker: tuple[str, str]) -> set[psutil.Process]:
    """Return the processes that are in the group or have the marker, and their descendants.

    The marker finds a process that has left the group and whose parent has exited.
    """
    members: set[psutil.Process] = set()
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            is_member = os.getpgid(pid) == group or _has_variable(pid, *marker)
            if is_member and (process := psutil.Process(pid)) not in members:
                members |= {process, *process.children(recursive=True)}
    return members


def _has_variable(pid: int, name: str, value: str) -> bool:
    if sys.platform != "linux":
        return psutil.Process(pid).environ().get(name) == value
    with open(f"/proc/{pid}/environ", "rb", buffering=0) as file:  # far quicker than psutil
        return f"\0{name}={value}\0".encode() in b"\0" + file.read()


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
