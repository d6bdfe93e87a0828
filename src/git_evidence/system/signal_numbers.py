"""The numbers of the signals, and what each means when it ends a process.

The hooks use these in place of Python's `signal`, whose import they would pay for on every push.
"""

import sys

SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGKILL, SIGSEGV, SIGTERM = 1, 2, 3, 6, 9, 11, 15
SIGBUS = 7 if sys.platform == "linux" else 10

STOP_SIGNALS = (SIGINT, SIGTERM, SIGHUP, SIGQUIT)  # requests to stop
KILLED_FROM_OUTSIDE = (*STOP_SIGNALS, SIGKILL)
FATAL_SIGNALS = (SIGKILL, SIGSEGV, SIGBUS, SIGABRT)  # never a request

CTRL_C_EXIT_CODE = 128 + SIGINT  # as a shell reports it
