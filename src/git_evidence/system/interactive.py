"""A long-lived child process, such as ssh, that is written to and read from without blocking."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

from git_evidence.system.process import PIPE_SIZE
from git_evidence.system.readiness import wait_until_ready

IGNORING_CTRL_C = ("/bin/sh", "-c", "trap '' INT QUIT; exec \"$@\"", "sh")


class InteractiveProcess:
    """A child that shares the terminal, to ask for a password, but outlives Ctrl-C, to clean up."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        self._process = subprocess.Popen(
            [*IGNORING_CTRL_C, *argv],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin = self._process.stdin
        os.set_blocking(self._stdin.fileno(), False)
        #: The descriptors of its standard output and standard error.
        self.outputs = self._process.stdout.fileno(), self._process.stderr.fileno()

    def exchange(
        self, unsent: bytes, outputs: Sequence[int], timeout: float
    ) -> tuple[int | None, dict[int, bytes]]:
        """Wait until a pipe is ready, then write what fits of `unsent` and read from `outputs`.

        Returns the number of bytes written, or None if the child has closed its input, and the
        chunk that each ready output gave. An empty chunk means that the output has ended.
        """
        stdin = self._stdin.fileno()
        ready = wait_until_ready(
            to_read=outputs, to_write=[stdin] if unsent else [], timeout=timeout
        )
        written = None
        with suppress(BrokenPipeError):
            written = os.write(stdin, unsent) if stdin in ready else 0
        return written, {fd: os.read(fd, PIPE_SIZE) for fd in outputs if fd in ready}

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def close(self, timeout: float) -> None:
        """End the child's input, and terminate the child if it runs `timeout` seconds longer."""
        with self._process:
            self._stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)
            self._process.terminate()
