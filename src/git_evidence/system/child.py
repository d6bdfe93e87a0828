"""A process on three pipes. Importing `subprocess` would take a sixth of the hook's time."""

import os
import select
import signal
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Self

CHUNK = 1 << 16


class ChildProcess:
    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], into: int | None = None
    ) -> None:
        """Its output goes `into` that file, if one is given. Like us it ignores SIGPIPE, unless it
        undoes that, as git does.
        """
        (its_input, feed), (output, its_output), (errors, its_errors) = (os.pipe() for _ in "ioe")
        self.stdin = open(feed, "wb")  # noqa: SIM115
        self.stdout, self.stderr = open(output, "rb"), open(errors, "rb")  # noqa: SIM115
        self._code: int | None = None
        ends = (its_input, its_output if into is None else into, its_errors)
        try:
            self._pid = os.posix_spawnp(
                argv[0],
                list(argv),
                env,
                file_actions=[(os.POSIX_SPAWN_DUP2, end, n) for n, end in enumerate(ends)],
            )
        finally:
            for end in (its_input, its_output, its_errors):
                os.close(end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *exception: object) -> None:
        if kind is KeyboardInterrupt and self._code is None:  # the signal may have been ours alone
            os.kill(self._pid, signal.SIGTERM)
        self.wait()

    def send(self, data: bytes) -> None:
        """If it has died, the next read finds that out."""
        with suppress(BrokenPipeError):
            self.stdin.write(data)
            self.stdin.flush()

    def end_input(self) -> None:
        with suppress(BrokenPipeError):
            self.stdin.close()

    def drop_complaints(self) -> None:
        """Those so far, since a long-lived process would stop at a full pipe."""
        poll = select.poll()
        poll.register(self.stderr, select.POLLIN)
        if poll.poll(0):
            os.read(self.stderr.fileno(), CHUNK)

    def kill(self) -> None:
        os.kill(self._pid, signal.SIGKILL)
        self.wait()

    def wait(self) -> int:
        """Closes the pipes. Gives the exit code, or minus the signal that ended it."""
        self.end_input()
        self.stdout.close()
        self.stderr.close()
        if self._code is None:
            self._code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._code

    def communicate(self, data: bytes = b"", timeout: float | None = None) -> tuple[bytes, bytes]:
        """Its output and its complaints, to their end. Past the timeout it is terminated."""
        deadline = None if timeout is None else time.monotonic() + timeout
        said: dict[int, list[bytes]] = {self.stdout.fileno(): [], self.stderr.fileno(): []}
        poll, unsent, unended = select.poll(), memoryview(data), len(said)
        for end in said:
            poll.register(end, select.POLLIN)
        poll.register(self.stdin, select.POLLOUT)
        while unended:
            left = None if deadline is None else 1000 * (deadline - time.monotonic())
            if left is not None and left <= 0:
                os.kill(self._pid, signal.SIGTERM)
                raise TimeoutError
            for end, _ in poll.poll(left):
                if end not in said:
                    self.send(unsent[: select.PIPE_BUF].tobytes())  # so much cannot block
                    if not (unsent := unsent[select.PIPE_BUF :]):
                        poll.unregister(end)
                        self.end_input()
                elif chunk := os.read(end, CHUNK):
                    said[end].append(chunk)
                else:
                    poll.unregister(end)
                    unended -= 1
        stdout, stderr = map(b"".join, said.values())
        return stdout, stderr


def ancestor_command_lines() -> Iterator[list[str]]:
    """The command lines above ours. A hook manager may stand between us and git."""
    pid = os.getppid()
    with suppress(OSError):
        while pid:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                yield os.fsdecode(file.read()).split("\0")
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
