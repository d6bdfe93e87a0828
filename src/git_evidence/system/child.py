"""Starts a child process without `subprocess`, whose import would take a sixth of a hook's time."""

import os
import select
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

from git_evidence.system.signal_numbers import SIGKILL, SIGTERM

READ_SIZE = 1 << 16


class ChildProcess:
    """A running process, with a pipe to each of its three standard streams."""

    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        stdout_fd: int | None = None,
        new_session: bool = False,
    ) -> None:
        """Start the process. If `stdout_fd` is a file descriptor, standard output goes there.

        In a `new_session`, no signal to our process group reaches it.
        The child inherits Python's ignoring of SIGPIPE, unless it resets the signal, as git does.
        """
        child_stdin, stdin = os.pipe()
        stdout, child_stdout = os.pipe()
        stderr, child_stderr = os.pipe()
        self.stdin = open(stdin, "wb")  # noqa: SIM115
        self.stdout = open(stdout, "rb")  # noqa: SIM115
        self.stderr = open(stderr, "rb")  # noqa: SIM115
        self._exit_code: int | None = None
        redirections = [
            (os.POSIX_SPAWN_DUP2, child_stdin, 0),
            (os.POSIX_SPAWN_DUP2, child_stdout if stdout_fd is None else stdout_fd, 1),
            (os.POSIX_SPAWN_DUP2, child_stderr, 2),
        ]
        try:
            self._pid = os.posix_spawnp(
                argv[0], list(argv), env, file_actions=redirections, setsid=new_session
            )
        finally:
            for descriptor in (child_stdin, child_stdout, child_stderr):
                os.close(descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exception_type: object, *exception: object) -> None:
        if exception_type is KeyboardInterrupt and self._exit_code is None:
            os.kill(self._pid, SIGTERM)  # the SIGINT may not have reached the child
        self.wait()

    def send(self, data: bytes) -> None:
        """Write to the child's input. If the child has died, the next read finds that out."""
        with suppress(BrokenPipeError):
            self.stdin.write(data)
            self.stdin.flush()

    def end_input(self) -> None:
        with suppress(BrokenPipeError):
            self.stdin.close()

    def discard_stderr(self) -> None:
        """Discard the error output so far, so that a long-lived child never fills that pipe."""
        poll = select.poll()
        poll.register(self.stderr, select.POLLIN)
        if poll.poll(0):
            os.read(self.stderr.fileno(), READ_SIZE)

    def kill(self) -> None:
        os.kill(self._pid, SIGKILL)
        self.wait()

    def wait(self) -> int:
        """Close the pipes, and return the exit code, or minus the signal that ended the child."""
        self.end_input()
        self.stdout.close()
        self.stderr.close()
        if self._exit_code is None:
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._exit_code

    def communicate(self, data: bytes = b"", timeout: float | None = None) -> tuple[bytes, bytes]:
        """Send `data`, and return all of the child's standard output and standard error.

        After `timeout` seconds, the child is terminated and TimeoutError is raised.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        chunks: dict[int, list[bytes]] = {self.stdout.fileno(): [], self.stderr.fileno(): []}
        poll, unsent, open_outputs = select.poll(), memoryview(data), len(chunks)
        for descriptor in chunks:
            poll.register(descriptor, select.POLLIN)
        poll.register(self.stdin, select.POLLOUT)
        while open_outputs:
            milliseconds_left = None if deadline is None else 1000 * (deadline - time.monotonic())
            if milliseconds_left is not None and milliseconds_left <= 0:
                os.kill(self._pid, SIGTERM)
                raise TimeoutError
            for descriptor, _ in poll.poll(milliseconds_left):
                if descriptor not in chunks:  # the input pipe has room for PIPE_BUF bytes
                    self.send(unsent[: select.PIPE_BUF].tobytes())
                    if not (unsent := unsent[select.PIPE_BUF :]):
                        poll.unregister(descriptor)
                        self.end_input()
                elif chunk := os.read(descriptor, READ_SIZE):
                    chunks[descriptor].append(chunk)
                else:
                    poll.unregister(descriptor)
                    open_outputs -= 1
        stdout, stderr = map(b"".join, chunks.values())
        return stdout, stderr


def run_in_foreground(argv: Sequence[str], env: Mapping[str, str]) -> int:
    """Run a program on this process's own streams. Return its exit code, or minus its signal."""
    pid = os.posix_spawnp(argv[0], list(argv), env)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except KeyboardInterrupt:
        with suppress(OSError):
            os.kill(pid, SIGTERM)  # the SIGINT may not have reached the child
            os.waitpid(pid, 0)
        raise


def ancestors() -> Iterator[tuple[int, list[str]]]:
    """Yield the id and the arguments of the parent process, then of its parent, and so on.

    A hook manager may stand between a hook and git. Without /proc, nothing is yielded.
    """
    pid = os.getppid()
    with suppress(OSError):
        while pid:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                yield pid, os.fsdecode(file.read()).split("\0")
            with open(f"/proc/{pid}/stat", "rb") as file:  # "pid (name) state parent ..."
                pid = int(file.read().rpartition(b")")[2].split()[1])
