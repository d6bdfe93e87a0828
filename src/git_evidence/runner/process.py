"""Runs a command to its end, or ends it, while its output flows on."""

import os
import queue
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, NamedTuple

from git_evidence.model.outcome import Ending

GRACE = 1.0  # seconds for which output is still read after the command has ended
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
KILLED_FROM_OUTSIDE = (*STOP_SIGNALS, signal.SIGKILL)
MARKER = "GIT_EVIDENCE_RUN"  # by which a run's processes are known, wherever they move
PIPE_SIZE = 1 << 20

Events = queue.SimpleQueue[int]  # a signal that we got, or 0 once the command has ended


class Sink(NamedTuple):
    """Where one of the command's streams goes."""

    descriptor: int
    feed: Callable[[bytes], None]


def run_process(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    sinks: tuple[Sink, Sink],
    timeout: float | None,
    read_stdin: bool,
) -> tuple[Ending, int | None]:
    """How the command ended, and the signal that told us to stop, if one did."""
    marker = os.urandom(8).hex()
    with _caught_signals() as events:
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**env, "PWD": cwd, MARKER: marker},
                stdin=None if read_stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return Ending(None, unfinished=_why_not_started(argv[0], cwd, error)), None
        with process, _watchdog(process.pid), _flowing(process, sinks) as hurry:
            _in_background(lambda: _report_end(process, events))
            try:
                stopped_by = events.get(timeout=timeout)
            except queue.Empty:
                hurry()
                _end_tree(process, marker, signal.SIGTERM)
                return Ending(None, failure=f"timed out after {timeout:g} s"), None
            if stopped_by:
                hurry()
                _end_tree(process, marker, stopped_by)
                return Ending(None, unfinished=f"interrupted by {_name(stopped_by)}"), stopped_by
            return _ending(process.returncode), None


def _report_end(process: "subprocess.Popen[bytes]", events: Events) -> None:
    process.wait()
    events.put(0)


def _end_tree(process: "subprocess.Popen[bytes]", marker: str, first_signal: int) -> None:
    from git_evidence.runner.process_tree import end_tree

    end_tree(process.pid, (MARKER, marker), first_signal)
    process.wait()


def _ending(status: int) -> Ending:
    if status >= 0:
        return Ending(status)
    if -status in KILLED_FROM_OUTSIDE:
        return Ending(128 - status, unfinished=f"killed by {_name(-status)}")
    return Ending(128 - status, failure=f"crashed with {_name(-status)}")


def _name(number: int) -> str:
    return {known.value: known.name for known in signal.Signals}.get(number, f"signal {number}")


def _why_not_started(program: str, cwd: str, error: OSError) -> str:
    if not os.path.isdir(cwd):
        return f"could not start: there is no directory {cwd}"
    if isinstance(error, FileNotFoundError):
        advice = "; the program and each argument must be separate words" if " " in program else ""
        return f"could not start: command not found: {program}{advice}"
    return f"could not start: {program}: {error.strerror}"


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


@contextmanager
def _caught_signals() -> Iterator[Events]:
    events = Events()
    # Under nohup, or in the background of a script, some are ignored and must stay so.
    caught = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda got, _: events.put(got)) for number in caught}
    try:
        yield events
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """A shell that kills the command's group if we die without a word, as on kill -9."""
    with subprocess.Popen(
        ["/bin/sh", "-c", f"read -r word || kill -s KILL -- -{group}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as shell:
        yield
        shell.communicate(b"done\n")


@contextmanager
def _flowing(
    process: "subprocess.Popen[bytes]", sinks: tuple[Sink, Sink]
) -> Iterator[Callable[[], None]]:
    """Copies both streams. A leftover process that holds one open is ended, not waited for.

    A slow reader of our own output is waited for, unless the function that this gives is called.
    """
    assert process.stdout and process.stderr
    pumps = [_Pump(process.stdout, sinks[0]), _Pump(process.stderr, sinks[1])]
    threads = [_in_background(pump.run) for pump in pumps]
    in_a_hurry = threading.Event()
    yield in_a_hurry.set
    deadline = time.monotonic() + GRACE
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    if any(thread.is_alive() for thread in threads):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        for pump, thread in zip(pumps, threads, strict=True):
            pump.reads_left = 1
            thread.join(GRACE if in_a_hurry.is_set() else None)
            pump.reads_left = 0


class _Pump:
    def __init__(self, pipe: IO[bytes], sink: Sink) -> None:
        self._pipe = pipe.fileno()
        self._sink = sink
        self._echo = True
        self.reads_left: int | None = None  # one read takes all that the pipe holds

    def run(self) -> None:
        while (left := self.reads_left) != 0:
            if select.select([self._pipe], [], [], 0 if left else 0.1)[0]:
                if not (chunk := os.read(self._pipe, PIPE_SIZE)):
                    return
                self._sink.feed(chunk)
                self._show(memoryview(chunk))
            if left:
                return

    def _show(self, rest: memoryview) -> None:
        while self._echo and rest:
            try:
                rest = rest[os.write(self._sink.descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._sink.descriptor], [])
            except OSError:  # our reader has gone, as `head` does; the run goes on
                self._echo = False
