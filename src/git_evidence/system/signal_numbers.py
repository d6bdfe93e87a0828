"""What each signal means when it ends a process.

The hooks import this module, and `signals` would cost them the import of `queue`.
"""

import signal

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)  # requests to stop
KILLED_FROM_OUTSIDE = (*STOP_SIGNALS, signal.SIGKILL)
FATAL_SIGNALS = (signal.SIGKILL, signal.SIGSEGV, signal.SIGBUS, signal.SIGABRT)  # never a request


def signal_name(number: int) -> str:
    """Return a name such as `SIGTERM`, or `signal 99` if the number has none."""
    return {known.value: known.name for known in signal.Signals}.get(number, f"signal {number}")
