"""Tells every run in this process of a signal to stop, whichever thread it is in."""

import queue
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from git_evidence.model.outcome import ProcessExit
from git_evidence.system.signal_numbers import KILLED_FROM_OUTSIDE, STOP_SIGNALS, signal_name

Events = queue.SimpleQueue[int]  # the signals that we got; a listener may add its own 0

_listeners: list[Events] = []
_received: list[int] = []


@contextmanager
def catch_stop_signals() -> Iterator[Events]:
    """The outermost one must be in the main thread. An inner one hears of earlier signals too."""
    # Under nohup, or in the background of a script, some are ignored and must stay so.
    caught = [n for n in STOP_SIGNALS if not _listeners and signal.getsignal(n) != signal.SIG_IGN]
    _listeners.append(events := Events())
    before = {number: signal.signal(number, _tell_all) for number in caught}
    if number := stop_signal():
        events.put(number)
    try:
        yield events
    finally:
        _listeners.remove(events)
        for number, handler in before.items():
            signal.signal(number, handler)


def stop_signal() -> int | None:
    """The first one that came while anyone listened."""
    return _received[0] if _received else None


def _tell_all(number: int, frame: object) -> None:
    _received.append(number)
    for events in list(_listeners):
        events.put(number)


def interrupted_exit(number: int) -> ProcessExit:
    return ProcessExit(None, unfinished=f"interrupted by {signal_name(number)}")


def timeout_exit(seconds: float | None) -> ProcessExit:
    return ProcessExit(None, failure=f"timed out after {seconds:g} s")


def exit_from_status(status: int) -> ProcessExit:
    """A negative status is the signal that ended the command."""
    if status >= 0:
        return ProcessExit(status)
    if -status in KILLED_FROM_OUTSIDE:
        return ProcessExit(128 - status, unfinished=f"killed by {signal_name(-status)}")
    return ProcessExit(128 - status, failure=f"crashed with {signal_name(-status)}")
