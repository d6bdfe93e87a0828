"""Runs a check's command: copies its output, enforces its timeout, and ends what it started."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple

from git_evidence.model.outcome import ProcessExit
from git_evidence.model.records import COMMAND_NOT_FOUND, NOT_STARTED
from git_evidence.system.priority import pass_priority_to_session
from git_evidence.system.process_markers import Marker, members_on_linux
from git_evidence.system.readiness import wait_until_ready
from git_evidence.system.signals import (
    SignalQueue,
    catch_stop_signals,
    exit_from_status,
    interrupted_exit,
    next_event,
    timeout_exit,
)

DRAIN_SECONDS = 1.0  # for which output is still read after the command has ended
RUN_ID_VARIABLE = "GIT_EVIDENCE_RUN"  # identifies a run's processes, even outside its group
PIPE_SIZE = 1 << 20  # one read of this size takes all that a pipe holds
EXITED = 0  # put among the signal numbers when the command ends
OUTPUT_LOST = -1  # put there when a thread that copies its output dies


class OutputSink(NamedTuple):
    """Where one of the command's output streams goes."""

    descriptor: int  # where the user sees the stream
    feed: Callable[[bytes], None]  # captures the stream for the receipt
    for_display: Callable[[bytes], bytes] = bytes  # changes what is shown; b"" ends the stream

    def with_echo(self) -> Callable[[bytes], None]:
        """Return a function that both captures a chunk and shows it."""
        echo = OutputEcho(self.descriptor)

        def feed_and_show(chunk: bytes) -> None:
            if chunk:
                self.feed(chunk)
            echo.show(self.for_display(chunk))

        return feed_and_show


class OutputEcho:
    """Writes output to a file descriptor for as long as someone reads it."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._has_reader = True

    def show(self, chunk: bytes) -> None:
        unwritten = memoryview(chunk)
        while self._has_reader and unwritten:
            try:
                unwritten = unwritten[os.write(self._descriptor, unwritten) :]
            except BlockingIOError:
                wait_until_ready(to_write=[self._descriptor])
            except OSError:  # the reader has exited, as `head` does; the run goes on
                self._has_reader = False


class ProcessLifetime(ExitStack):
    """Keeps the processes that commands leave running, and copies their output, until `end`.

    With a `run_id` that a killed git-evidence has used, `end_survivors` finds its processes.
    """

    def __init__(self, run_id: str | None = None) -> None:
        super().__init__()
        self.run_id = run_id or os.urandom(8).hex()
        self.output_errors: list[BaseException] = []  # those that ended a copying thread

    def end_survivors(self) -> None:
        end_marked(None, (RUN_ID_VARIABLE, self.run_id))

    def end(self, ending: ProcessExit) -> ProcessExit:
        """End the processes, and return `ending`, unless it is a success whose output was lost."""
        self.close()
        errors, self.output_errors = self.output_errors, []
        return _lost_output_exit(errors[0]) if errors and ending.exit_code == 0 else ending


def _lost_output_exit(error: BaseException) -> ProcessExit:
    cause = str(error) or type(error).__name__
    return ProcessExit(None, unfinished=f"its output could not be recorded: {cause}")


def run_process(
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    sinks: tuple[OutputSink, OutputSink],
    timeout: float | None,
    read_stdin: bool,
    lifetime: ProcessLifetime | None = None,
) -> ProcessExit:
    """Run the command until it exits, times out or is interrupted, and return how it ended.

    `sinks` take its standard output and standard error. With a `lifetime`, processes that the
    command leaves running, such as a server that `setup` starts, are ended by its `end`.
    """
    with catch_stop_signals() as events, ProcessLifetime() as call_stack:
        stack = call_stack if lifetime is None else lifetime
        run_id = stack.run_id
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**env, "PWD": cwd, RUN_ID_VARIABLE: run_id},
                stdin=None if read_stdin else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except OSError as error:
            return ProcessExit(None, unfinished=_start_failure_reason(argv[0], cwd, error))
        pass_priority_to_session(process.pid)
        stack.enter_context(process)
        stack.enter_context(_watchdog(process.pid))
        if lifetime is not None:
            stack.callback(_end_tree, process, run_id, signal.SIGTERM)

        def report_output_error(error: BaseException) -> None:
            stack.output_errors.append(error)
            events.put(OUTPUT_LOST)

        aborted = stack.enter_context(_copy_output(process, sinks, report_output_error))
        _start_thread(lambda: _report_exit(process, events))
        event = next_event(events, timeout)
        if event is None:
            aborted.set()
            _end_tree(process, run_id, signal.SIGTERM)
            return timeout_exit(timeout)
        if event == EXITED:
            return call_stack.end(exit_from_status(process.returncode))
        aborted.set()
        if event == OUTPUT_LOST:  # with no reader, the command could block for ever
            _end_tree(process, run_id, signal.SIGTERM)
            return _lost_output_exit(stack.output_errors[0])
        _end_tree(process, run_id, first_signal=event)
        return interrupted_exit(event)


def _report_exit(process: subprocess.Popen[bytes], events: SignalQueue) -> None:
    process.wait()
    events.put(EXITED)


def end_marked(group: int | None, marker: Marker, first_signal: int = signal.SIGKILL) -> None:
    """Send `first_signal` to the command's processes, and then kill those that remain.

    `group` is the command's process group, if that is known. Only its processes have `marker`.
    """
    if sys.platform == "linux" and not members_on_linux(group, marker):
        return
    from git_evidence.system.process_tree import end_tree  # spares most runs the import of psutil

    end_tree(group, marker, first_signal)


def _end_tree(process: subprocess.Popen[bytes], run_id: str, first_signal: int) -> None:
    end_marked(process.pid, (RUN_ID_VARIABLE, run_id), first_signal)
    process.wait()


def _start_failure_reason(program: str, cwd: str, error: OSError) -> str:
    if not os.path.isdir(cwd):
        return no_directory_reason(cwd)
    if isinstance(error, FileNotFoundError):
        return not_found_reason(program)
    return f"{NOT_STARTED}: {program}: {error.strerror}"


def no_directory_reason(cwd: str) -> str:
    return f"{NOT_STARTED}: there is no directory {cwd}"


def not_found_reason(program: str) -> str:
    advice = "; the program and each argument must be separate words" if " " in program else ""
    return f"{COMMAND_NOT_FOUND}: {program}{advice}"


def _start_thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """Keep a shell that kills the process group if this process dies, even by `kill -9`."""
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
def _copy_output(
    process: subprocess.Popen[bytes],
    sinks: tuple[OutputSink, OutputSink],
    on_error: Callable[[BaseException], None],
) -> Iterator[threading.Event]:
    """Copy both output streams to their sinks, in threads that call `on_error` if they die.

    On leaving, a leftover process that holds a stream open is killed, not waited for. A slow
    reader of the echo, such as a pager, is waited for unless the yielded event has been set.
    """
    assert process.stdout and process.stderr
    copiers = [
        _PipeCopier(process.stdout, sinks[0], on_error),
        _PipeCopier(process.stderr, sinks[1], on_error),
    ]
    threads = [_start_thread(copier.run) for copier in copiers]
    aborted = threading.Event()
    yield aborted
    deadline = time.monotonic() + DRAIN_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    if any(thread.is_alive() for thread in threads):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        for copier, thread in zip(copiers, threads, strict=True):
            copier.reads_left = 1
            thread.join(DRAIN_SECONDS if aborted.is_set() else None)
            copier.reads_left = 0


class _PipeCopier:
    """Copies a pipe to a sink until the pipe ends, or another thread sets `reads_left`."""

    def __init__(
        self, pipe: IO[bytes], sink: OutputSink, on_error: Callable[[BaseException], None]
    ) -> None:
        self._pipe = pipe.fileno()
        self._write = sink.with_echo()
        self._on_error = on_error
        self.reads_left: int | None = None  # 1: empty the pipe once more, then stop. 0: stop

    def run(self) -> None:
        try:
            self._copy()
            self._write(b"")
        except BaseException as error:
            self._on_error(error)

    def _copy(self) -> None:
        while (reads_left := self.reads_left) != 0:
            if wait_until_ready(to_read=[self._pipe], timeout=0 if reads_left else 0.1):
                if not (chunk := os.read(self._pipe, PIPE_SIZE)):
                    return
                self._write(chunk)
            if reads_left:
                return
