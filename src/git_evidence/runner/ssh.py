"""A shell on another host, over one connection of the user's own ssh.

Each request is one line of shell code. Its answer ends, on both output streams, with a random
marker and a three-digit exit status. Once the connection is lost, every request fails.
The functions whose names start with `ev_` are in host.sh.
"""

import os
import shlex
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import BinaryIO

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.records import NOT_STARTED
from git_evidence.system.interactive import InteractiveProcess
from git_evidence.system.process import PIPE_SIZE, OutputEcho, OutputSink
from git_evidence.system.signal_numbers import KILLED_FROM_OUTSIDE
from git_evidence.system.signals import (
    catch_stop_signals,
    exit_from_status,
    interrupted_exit,
    stop_signal,
    timeout_exit,
)

# Any login shell can parse this. `read` takes no byte past its line, so an upload can follow.
REQUEST_LOOP = """exec sh -c 'while IFS= read -r ev_line; do eval "$ev_line"; done'"""
DEFINE_NEWLINE = r"""ev_nl=$(printf '\n.'); ev_nl=${ev_nl%.}"""
SSH_OPTIONS = ("-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15")
STOP_TIMEOUT = 10.0  # seconds for the host to confirm that it has stopped, or to disconnect
STATUS_DIGITS = 3
CONNECTION_LOST = "the connection to the host was lost"

Feed = Callable[[bytes], object]  # takes a stream's output, chunk by chunk


def quote(*words: str) -> str:
    """Quote a command for a request, which must be a single line even if a word has newlines."""
    return shlex.join(words).replace("\n", "'\"$ev_nl\"'")


def check_alias(alias: str) -> None:
    """Raise EvidenceError unless the alias is one printable word that is no option of ssh."""
    if not alias.isprintable() or alias.split() != [alias] or alias.startswith("-"):
        raise EvidenceError(
            f"'{alias}' cannot be a host", Hint(advice="give --host a name that ssh knows")
        )


class Connection(ExitStack):
    """An open shell on a host. Leaving the `with` block disconnects, and the host cleans up."""

    def __init__(self, alias: str, env: Mapping[str, str], stderr: int) -> None:
        """Connect. Messages from ssh and from the host's shell go to the descriptor `stderr`."""
        super().__init__()
        self.enter_context(catch_stop_signals())
        self._ssh = InteractiveProcess(["ssh", *SSH_OPTIONS, "--", alias, REQUEST_LOOP], env)
        self.callback(self._disconnect)
        token = os.urandom(16).hex()
        self._print_markers = f"; printf '\\036{token}%03d' $?; printf '\\036{token}000' >&2"
        marker = f"\x1e{token}".encode()
        self._streams = {output: _AnswerStream(marker) for output in self._ssh.outputs}
        self._show_stderr = OutputEcho(stderr).show
        self._unsent = b""
        self._upload: BinaryIO | None = None
        #: Why no more requests can be made, or None while the connection works.
        self.lost: str | None = None
        if self.ask(DEFINE_NEWLINE) is None and not stop_signal():
            self.lost = f"{NOT_STARTED}: ssh did not get a shell on the host"

    def ask(self, line: str, upload: BinaryIO | None = None) -> bytes | None:
        """Run a line of shell code, and return its output, or None if it failed."""
        answer = bytearray()
        return bytes(answer) if self.stream(line, answer.extend, upload) else None

    def stream(self, line: str, feed: Feed, upload: BinaryIO | None = None) -> bool:
        """Run a line that reads `upload` and writes to `feed`, and return whether it succeeded."""
        redirection = "" if upload else " </dev/null"
        request = f"{{ {line}; }}{redirection}{self._print_markers}"
        self._queue_request(request, feed, self._show_stderr)
        self._upload = upload
        # A request after a stop signal is part of the cleanup, which no further signal interrupts.
        is_cleanup = bool(stop_signal())
        timeout = STOP_TIMEOUT if is_cleanup else None
        status = self._wait_for_status(timeout, interruptible=not is_cleanup)
        if status is None:
            self._mark_lost()
        return status == 0

    def run(
        self,
        line: str,
        afterwards: str,
        sinks: tuple[OutputSink, OutputSink],
        timeout: float | None,
    ) -> ProcessExit:
        """Run a check's command and then the line `afterwards`, and return how the command ended.

        On a timeout or a stop signal, `ev_watch` ends the command.
        """
        if received := stop_signal():
            return interrupted_exit(received)
        script = f"ev_watch; ({line}); ev_status=$?; {afterwards}; (exit $ev_status)"
        feeds = [sink.with_echo() for sink in sinks]
        self._queue_request(f"{script}{self._print_markers}; wait", *feeds)
        if (status := self._wait_for_status(timeout, interruptible=True)) is not None:
            self._unsent += b":\n"
            # A shell reports signal N as 128 + N, the same as if the command had exited with that.
            return exit_from_status(128 - status if status - 128 in KILLED_FROM_OUTSIDE else status)
        received = stop_signal()
        self._unsent += b": stop\n"
        if self._wait_for_status(STOP_TIMEOUT, interruptible=False) is None:
            self._mark_lost()
            return ProcessExit(None, unfinished=self.lost)
        return interrupted_exit(received) if received else timeout_exit(timeout)

    def _queue_request(self, line: str, *feeds: Feed) -> None:
        self._unsent += os.fsencode(line) + b"\n"
        for stream, feed in zip(self._streams.values(), feeds, strict=True):
            stream.feed, stream.status = feed, None

    def _wait_for_status(self, timeout: float | None, interruptible: bool) -> int | None:
        """Send what is queued, read the answer, and return the request's exit status.

        Returns None if time is up, the connection is lost, or a stop signal interrupts the wait.
        """
        deadline = time.monotonic() + (timeout or float("inf"))
        stdout, _ = self._streams.values()
        while not self.lost and time.monotonic() < deadline:
            unanswered = [fd for fd, stream in self._streams.items() if stream.status is None]
            if not unanswered:
                return stdout.status
            if interruptible and stop_signal():
                break
            still_open = [fd for fd in unanswered if self._streams[fd].is_open]
            has_read = self._transfer(still_open)
            if not has_read and (still_open != unanswered or self._ssh.has_exited()):
                self.lost = CONNECTION_LOST
        return None

    def _transfer(self, outputs: list[int]) -> bool:
        """Write to ssh and read from these outputs once, and return whether any was readable."""
        if self._upload and not self._unsent:
            self._unsent = self._upload.read(PIPE_SIZE)
        written, chunks = self._ssh.exchange(self._unsent, outputs, timeout=0.1)
        if written is None:
            self._unsent, self._upload = b"", None
        else:
            self._unsent = self._unsent[written:]
        for output, chunk in chunks.items():
            self._streams[output].receive(chunk)
        return bool(chunks)

    def _mark_lost(self) -> None:
        received = stop_signal()
        reason = interrupted_exit(received).unfinished if received else CONNECTION_LOST
        self.lost = self.lost or reason

    def _disconnect(self) -> None:
        """Close the connection. The host's shell cleans up when its input ends."""
        self._ssh.close(timeout=0.5 if self.lost else STOP_TIMEOUT)


class _AnswerStream:
    """Splits an output stream of ssh into the answer, which goes to `feed`, and the status."""

    def __init__(self, marker: bytes) -> None:
        self._marker = marker
        self._held_back = b""  # what may be the start of the marker
        self.feed: Feed = lambda chunk: None
        self.status: int | None = None  # None until the current answer is complete
        self.is_open = True

    def receive(self, chunk: bytes) -> None:
        """Take the next chunk. An empty chunk means that the stream has ended."""
        data = self._held_back + chunk
        self.is_open = bool(chunk)
        trailer_length = len(self._marker) + STATUS_DIGITS
        start = data.find(self._marker)
        if start >= 0 and len(data) >= (end := start + trailer_length):
            self.status, self._held_back = int(data[end - STATUS_DIGITS : end]), b""
        else:
            start = data.find(self._marker[:1], -trailer_length)
            if start < 0 or not self.is_open:
                start = len(data)
            self._held_back = data[start:]
        self.feed(data[:start])
