"""Runs this process, and the checks that it starts, at a low priority."""

import os
from contextlib import suppress

LOW_PRIORITY = 10  # what `nice` adds by default


def lower_priority() -> None:
    """Lower this process's priority. Call it before starting a thread, as Linux keeps one each."""
    with suppress(OSError):
        os.nice(LOW_PRIORITY)


def pass_priority_to_session(leader: int) -> None:
    """Give a new session this process's priority, if that is low.

    Under Linux's autogroups, a nice value counts only among the processes of one session, and a
    session has a nice value of its own.
    """
    with suppress(OSError):
        if (niceness := os.getpriority(os.PRIO_PROCESS, 0)) > 0:
            with open(f"/proc/{leader}/autogroup", "r+b", buffering=0) as file:
                file.write(b"%d" % niceness)
