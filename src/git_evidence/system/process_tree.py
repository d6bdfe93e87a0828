"""Ends a command and all that it started."""

import os
import signal
import time
from contextlib import suppress

import psutil

GRACE = 2.0  # seconds to clean up between the first signal and SIGKILL


def end_tree(leader: int, marker: tuple[str, str], first_signal: int) -> None:
    """`leader` leads a process group, and its environment holds the variable `marker`."""
    if not (members := _members(leader, marker)):
        return
    _send(leader, members, first_signal)
    deadline = time.monotonic() + GRACE
    while time.monotonic() < deadline and any(map(_is_alive, members)):
        time.sleep(0.02)
    _send(leader, members | _members(leader, marker), signal.SIGKILL)


def _members(leader: int, marker: tuple[str, str]) -> set[psutil.Process]:
    """Those that left the group too: by descent, or by the marker once their parent is gone."""
    members: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process not in members and (
                os.getpgid(process.pid) == leader or marker in process.environ().items()
            ):
                members |= {process, *process.children(recursive=True)}
    return members


def _send(leader: int, members: set[psutil.Process], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)
    for process in members:
        with suppress(psutil.Error, OSError):
            if os.getpgid(process.pid) != leader:
                process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
