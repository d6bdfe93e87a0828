"""Passes a stop signal, such as Ctrl-C, to the runs in every thread, and says how a run ended."""

import math
import queue
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from git_evidence.model.outcome import ProcessExit
from git_evidence.model.records import TIMED_OUT
from git_evidence.system.signal_numbers import KILLED_FROM_OUTSIDE, STOP_SIGNALS

SignalQueue = queue.SimpleQueue[int]  # signal numbers; a listener may also put 0, to wake itself

# Python runs a handler in the main thread alone, and a signal that the system gives to another
# thread does not end the main thread's wait. So the main thread never waits longer than this.
LONGEST_WAIT_SECONDS = 0.1

_listeners: list[SignalQueue] = []
_received: list[int] = []


@contextmanager
def catch_stop_signals() -> Iterator[SignalQueue]:
    """Yield a queue that receives each stop signal, which then does not end this process.

    The outermost call must be in the main thread, since it installs the handlers. The queue of a
    nested call also receives a signal that came before the call.
    """
    # Under nohup, or in the background of a script, some signals are ignored and must stay so.
    to_catch = [
        number
        for number in STOP_SIGNALS
        if not _listeners and signal.getsignal(number) != signal.SIG_IGN
    ]
    _listeners.append(events := SignalQueue())
    old_handlers = {number: signal.signal(number, _notify_listeners) for number in to_catch}
    if number := stop_signal():
        events.put(number)
    try:
        yield events
    finally:
        _listeners.remove(events)
        for number, handler in old_handlers.items():
            signal.signal(number, handler)


def next_event(events: SignalQueue, timeout: float | None) -> int | None:
    """Wait for the next entry of the queue. Return None if `timeout` seconds pass first."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while (seconds_left := deadline - time.monotonic()) > 0:
        with suppress(queue.Empty):
            return events.get(timeout=min(seconds_left, LONGEST_WAIT_SECONDS))
    return None


def stop_signal() -> int | None:
    """Return the first signal that `catch_stop_signals` caught, or None if none has come."""
    return _received[0] if _received else None


def _notify_listeners(number: int, frame: object) -> None:
    _received.append(number)
    for events in list(_listeners):
        events.put(number)


def interrupted_exit(number: int) -> ProcessExit:
    return ProcessExit(None, unfinished=f"interrupted by {signal_name(number)}")


def timeout_exit(seconds: float | None) -> ProcessExit:
    return ProcessExit(None, failure=f"{TIMED_OUT} after {seconds:g} s")


def exit_from_status(status: int) -> ProcessExit:
    """Interpret a return code, which is minus the signal's number if a signal ended the command."""
    if status >= 0:
        return ProcessExit(status)
    if -status in KILLED_FROM_OUTSIDE:
        return ProcessExit(128 - status, unfinished=f"killed by {signal_name(-status)}")
    return ProcessExit(128 - status, failure=f"crashed with {signal_name(-status)}")


def signal_name(number: int) -> str:
    """Return a name such as `SIGTERM`, or `signal 99` if the number has none."""
    return {known.value: known.name for known in signal.Signals}.get(number, f"signal {number}")
