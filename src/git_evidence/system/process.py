"""Runs a command to its end, or ends it, while its output flows on."""

import os
import queue
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from git_evidence.model.outcome import ProcessExit
from git_evidence.system.signals import (
    Events,
    catch_stop_signals,
    exit_from_status,
    interrupted_exit,
    timeout_exit,
)

GRACE = 1.0  # seconds for which output is still read after the command has ended
MARKER = "GIT_EVIDENCE_RUN"  # by which a run's processes are known, wherever they move
PIPE_SIZE = 1 << 20


class OutputSink(NamedTuple):
    """Where one of the command's streams goes."""

    descriptor: int
    feed: Callable[[bytes], None]

    def with_echo(self) -> Callable[[bytes], None]:
        echo = OutputEcho(self.descriptor)

        def both(chunk: bytes) -> None:
            self.feed(chunk)
            echo.show(chunk)

        return both


class OutputEcho:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._has_a_reader = True

    def show(self, chunk: bytes) -> None:
        rest = memoryview(chunk)
        while self._has_a_reader and rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
            except OSError:  # our reader has gone, as `head` does; the run goes on
                self._has_a_reader = False


def run_process(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    sinks: tuple[OutputSink, OutputSink],
    timeout: float | None,
    read_stdin: bool,
    lifetime: ExitStack | None = None,
) -> ProcessExit:
    """With a `lifetime`, what the command leaves running is ended when that closes."""
    marker = os.urandom(8).hex()
    with catch_stop_signals() as events, ExitStack() as own:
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
            return ProcessExit(None, unfinished=_why_not_started(argv[0], cwd, error))
        stack = own if lifetime is None else lifetime
        stack.enter_context(process)
        stack.enter_context(_watchdog(process.pid))
        if lifetime is not None:
            stack.callback(_end_tree, process, marker, signal.SIGTERM)
        hurry = stack.enter_context(_flowing(process, sinks))
        _in_background(lambda: _report_end(process, events))
        try:
            stopped_by = events.get(timeout=timeout)
        except queue.Empty:
            hurry()
            _end_tree(process, marker, signal.SIGTERM)
            return timeout_exit(timeout)
        if stopped_by:
            hurry()
            _end_tree(process, marker, stopped_by)
            return interrupted_exit(stopped_by)
        return exit_from_status(process.returncode)


def _report_end(process: "subprocess.Popen[bytes]", events: Events) -> None:
    process.wait()
    events.put(0)


def _end_tree(process: "subprocess.Popen[bytes]", marker: str, first_signal: int) -> None:
    from git_evidence.system.process_tree import end_tree

    end_tree(process.pid, (MARKER, marker), first_signal)
    process.wait()


def _why_not_started(program: str, cwd: str, error: OSError) -> str:
    if not os.path.isdir(cwd):
        return no_directory_reason(cwd)
    if isinstance(error, FileNotFoundError):
        return not_found_reason(program)
    return f"could not start: {program}: {error.strerror}"


def no_directory_reason(cwd: str) -> str:
    return f"could not start: there is no directory {cwd}"


def not_found_reason(program: str) -> str:
    advice = "; the program and each argument must be separate words" if " " in program else ""
    return f"could not start: command not found: {program}{advice}"


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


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
    process: "subprocess.Popen[bytes]", sinks: tuple[OutputSink, OutputSink]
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
    def __init__(self, pipe: IO[bytes], sink: OutputSink) -> None:
        self._pipe = pipe.fileno()
        self._pass_on = sink.with_echo()
        self.reads_left: int | None = None  # one read takes all that the pipe holds

    def run(self) -> None:
        while (left := self.reads_left) != 0:
            if select.select([self._pipe], [], [], 0 if left else 0.1)[0]:
                if not (chunk := os.read(self._pipe, PIPE_SIZE)):
                    return
                self._pass_on(chunk)
            if left:
                return
