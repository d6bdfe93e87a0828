"""Runs this process, and the checks that it starts, at a low priority."""

import os
import threading
import time
from contextlib import suppress

LOW_PRIORITY = 10  # what `nice` adds by default
# Linux takes one change to an autogroup in each tenth of a second, from all users together.
RETRY_SECONDS, MAX_TRIES = 0.1, 50


def lower_priority() -> None:
    """Lower this process's priority. Call it before starting a thread, as Linux keeps one each."""
    with suppress(OSError):
        os.nice(LOW_PRIORITY)


def pass_priority_to_session(leader: int) -> None:
    """Give a new session this process's priority, if that is low.

    Under Linux's autogroups, a nice value counts only among the processes of one session, and a
    session has a nice value of its own.
    """
    if (niceness := os.getpriority(os.PRIO_PROCESS, 0)) > 0:
        threading.Thread(target=_renice_autogroup, args=(leader, niceness), daemon=True).start()


def _renice_autogroup(leader: int, niceness: int) -> None:
    with suppress(OSError), open(f"/proc/{leader}/autogroup", "r+b", buffering=0) as file:
        for _ in range(MAX_TRIES):
            with suppress(BlockingIOError):
                os.write(file.fileno(), b"%d" % niceness)
                return
            time.sleep(RETRY_SECONDS)
