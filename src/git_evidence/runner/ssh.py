"""A shell on another host, over one connection of the user's own ssh.

Each request is one line, and its answer ends with a random mark on both streams. Once the
connection is lost, every request is answered with nothing.
"""

import os
import select
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import BinaryIO

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit
from git_evidence.system.process import PIPE_SIZE, OutputEcho, OutputSink
from git_evidence.system.signal_numbers import KILLED_FROM_OUTSIDE
from git_evidence.system.signals import (
    catch_stop_signals,
    exit_from_status,
    interrupted_exit,
    stop_signal,
    timeout_exit,
)

# `read` takes no byte past its line, so a pack can follow a request. Any login shell reads this.
LOOP = """exec sh -c 'while IFS= read -r ev_line; do eval "$ev_line"; done'"""
NEWLINE = r"""ev_nl=$(printf '\n.'); ev_nl=${ev_nl%.}"""
OPTIONS = ("-T", "-o", "RemoteCommand=none", "-o", "ServerAliveInterval=15")
PATIENCE = 10.0  # seconds for the host to confirm that it has stopped, or has hung up
DROPPED = "the connection to the host was lost"

Feed = Callable[[bytes], object]


def quote(*words: str) -> str:
    return shlex.join(words).replace("\n", "'\"$ev_nl\"'")


def check_alias(alias: str) -> None:
    if not alias.isprintable() or alias.split() != [alias] or alias.startswith("-"):
        raise EvidenceError(
            f"'{alias}' cannot be a host", Hint(advice="give --host a name that ssh knows")
        )


class Connection(ExitStack):
    """`aside` is the descriptor for what ssh and the host have to say."""

    def __init__(self, alias: str, env: Mapping[str, str], aside: int) -> None:
        super().__init__()
        self.enter_context(catch_stop_signals())
        # It keeps our terminal, to ask for a password on, but must outlive Ctrl-C to clean up.
        shielded = ["/bin/sh", "-c", "trap '' INT QUIT; exec \"$@\"", "sh"]
        self._ssh = subprocess.Popen(
            [*shielded, "ssh", *OPTIONS, "--", alias, LOOP],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.enter_context(self._ssh)
        self.callback(self._hang_up)
        assert self._ssh.stdin and self._ssh.stdout and self._ssh.stderr
        self._input = self._ssh.stdin.fileno()
        os.set_blocking(self._input, False)
        mark = os.urandom(16).hex()
        self._marks = f"; printf '\\036{mark}%03d' $?; printf '\\036{mark}000' >&2"
        pipes = (self._ssh.stdout, self._ssh.stderr)
        self._streams = {pipe.fileno(): _Stream(f"\x1e{mark}".encode()) for pipe in pipes}
        self._aside = OutputEcho(aside).show
        self._unsent = b""
        self._upload: BinaryIO | None = None
        #: Why nothing more can be asked.
        self.lost: str | None = None
        if self.ask(NEWLINE) is None and not stop_signal():
            self.lost = "could not start: ssh did not get a shell on the host"

    def ask(self, line: str, upload: BinaryIO | None = None) -> bytes | None:
        """The output, or None if the request failed."""
        answer = bytearray()
        return bytes(answer) if self.stream(line, answer.extend, upload) else None

    def stream(self, line: str, feed: Feed, upload: BinaryIO | None = None) -> bool:
        source = "" if upload else " </dev/null"
        self._request(f"{{ {line}; }}{source}{self._marks}", feed, self._aside)
        self._upload = upload
        stopping = stop_signal()  # then this is the cleaning up, which a second signal leaves be
        status = self._await(PATIENCE if stopping else None, heed_signals=not stopping)
        if status is None:
            self._give_up()
        return status == 0

    def run(
        self,
        line: str,
        afterwards: str,
        sinks: tuple[OutputSink, OutputSink],
        timeout: float | None,
    ) -> ProcessExit:
        """Runs a command beside the watcher of host.sh."""
        if stopping := stop_signal():
            return interrupted_exit(stopping)
        whole = f"ev_watch; ({line}); ev_status=$?; {afterwards}; (exit $ev_status)"
        self._request(f"{whole}{self._marks}; wait", *(sink.with_echo() for sink in sinks))
        if (status := self._await(timeout, heed_signals=True)) is not None:
            self._unsent += b":\n"
            # A shell gives a signal as an exit code, which it cannot tell from the command's own.
            return exit_from_status(128 - status if status - 128 in KILLED_FROM_OUTSIDE else status)
        stopping = stop_signal()
        self._unsent += b": stop\n"
        if self._await(PATIENCE, heed_signals=False) is None:
            self._give_up()
            return ProcessExit(None, unfinished=self.lost)
        return interrupted_exit(stopping) if stopping else timeout_exit(timeout)

    def _request(self, line: str, *feeds: Feed) -> None:
        self._unsent += os.fsencode(line) + b"\n"
        for stream, feed in zip(self._streams.values(), feeds, strict=True):
            stream.feed, stream.status = feed, None

    def _await(self, timeout: float | None, heed_signals: bool) -> int | None:
        """The request's status; None if time is up, a signal came or the connection is lost."""
        deadline = time.monotonic() + (timeout or float("inf"))
        while not self.lost and time.monotonic() < deadline:
            waiting = {fd: one for fd, one in self._streams.items() if one.status is None}
            if not waiting:
                return next(iter(self._streams.values())).status
            if heed_signals and stop_signal():
                break
            self._unsent = self._unsent or (self._upload.read(PIPE_SIZE) if self._upload else b"")
            still_open = [fd for fd, stream in waiting.items() if stream.is_open]
            readable, writable, _ = select.select(
                still_open, [self._input] if self._unsent else [], [], 0.1
            )
            if writable:
                self._write()
            for descriptor in readable:
                waiting[descriptor].take(os.read(descriptor, PIPE_SIZE))
            ended = len(still_open) < len(waiting) or self._ssh.poll() is not None
            if ended and not readable:
                self.lost = DROPPED
        return None

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BrokenPipeError:
            self._unsent, self._upload = b"", None

    def _give_up(self) -> None:
        stopping = stop_signal()
        self.lost = self.lost or (interrupted_exit(stopping).unfinished if stopping else DROPPED)

    def _hang_up(self) -> None:
        """The host takes the end of its input as the order to clean up."""
        assert self._ssh.stdin
        self._ssh.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            self._ssh.wait(0.5 if self.lost else PATIENCE)
        self._ssh.send_signal(signal.SIGTERM)


class _Stream:
    """Passes on what comes before the mark, which is followed by a status of three digits."""

    def __init__(self, mark: bytes) -> None:
        self._mark = mark
        self._held = b""
        self.feed: Feed = len
        self.status: int | None = None
        self.is_open = True

    def take(self, chunk: bytes) -> None:
        data, length = self._held + chunk, len(self._mark) + 3
        self.is_open = bool(chunk)
        if (at := data.find(self._mark)) >= 0 and len(data) >= at + length:
            self.status, self._held = int(data[at + length - 3 : at + length]), b""
        else:
            at = data.find(self._mark[:1], -length)
            at = at if at >= 0 and self.is_open else len(data)
            self._held = data[at:]
        self.feed(data[:at])
