"""A child process that works in the background, until it is told to stop or its parent dies."""

import os
import signal
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

from git_evidence.system.process import PIPE_SIZE
from git_evidence.system.readiness import wait_until_ready
from git_evidence.system.signals import LONGEST_WAIT_SECONDS


class BackgroundProcess:
    """The parent's side. The child has its own session, so neither Ctrl-C nor Ctrl-Z reaches it."""

    def __init__(self, argv: Sequence[str], cwd: str | None, env: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        self._unfinished_line = b""
        #: Its exit code, or minus the signal that ended it, once all its output has been read.
        self.status: int | None = None
        self.was_asked_to_stop = False

    def read_lines(self, timeout: float) -> list[bytes]:
        """Wait up to `timeout` seconds for output, and return the lines that are now whole."""
        if not wait_until_ready(to_read=[self._stdout.fileno()], timeout=timeout):
            return []
        if chunk := os.read(self._stdout.fileno(), PIPE_SIZE):
            *lines, self._unfinished_line = (self._unfinished_line + chunk).split(b"\n")
            return lines
        self.status = self._process.wait()
        self._stdin.close()
        self._stdout.close()
        return self._unfinished_line.splitlines()

    def ask_to_stop(self) -> None:
        self.was_asked_to_stop = True
        self._stdin.close()

    def stop(self) -> None:
        """Ask the child to stop, and wait until it has. Its last output is dropped."""
        self.ask_to_stop()
        while self.status is None:
            self.read_lines(LONGEST_WAIT_SECONDS)


def stop_when_asked() -> None:
    """The child's side: receive SIGTERM once the parent closes our input, as it does by dying."""

    def wait_and_stop() -> None:
        with suppress(OSError):
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait_and_stop, daemon=True).start()
