"""Shows runs as they happen: their output, their results, and a range's progress bar."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile

from git_evidence.explain.check_groups import has_many_checks
from git_evidence.model.record_parts import Result
from git_evidence.run import run_text
from git_evidence.run.job_runs import JobResult
from git_evidence.run.sites.base import Console
from git_evidence.system.process import PIPE_SIZE, OutputEcho
from git_evidence.system.terminal import Line, print_lines, warning_line

STDOUT, STDERR = 1, 2
BAR_COLUMNS = 30


class LiveReporter:
    """The `Reporter` for a terminal.

    Output that could mix with another run's, or with the progress bar, is buffered until its run
    ends. With `keep_stdout_free`, a command's standard output is shown on standard error.
    """

    def __init__(
        self,
        keep_stdout_free: bool,
        at_once: int = 1,
        of_range: bool = False,
        offers_force: bool = False,
    ) -> None:
        self._offers_force = offers_force
        self._stdout = STDERR if keep_stdout_free else STDOUT
        self._is_range = of_range
        self._has_bar = of_range and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._buffers_output = at_once > 1 or self._has_bar
        self._lock = threading.Lock()
        self._jobs_done = self._job_count = 0
        self._reused: list[JobResult] = []  # of many checks; they are summed up at the end
        self._bar = ""  # as it is on the screen

    @property
    def console(self) -> Console:
        """The console for a run whose output is shown as it comes."""
        return Console(self._stdout, STDERR, self.warn)

    def expect(self, job_count: int) -> None:
        with self._exclusive_terminal():
            self._job_count += job_count

    def run_job(self, run: Callable[[Console], JobResult]) -> JobResult:
        if self._buffers_output:
            return self._run_buffered(run)
        result = run(self.console)
        print_lines(run_text.result_lines(result, self._is_range))
        return result

    def skipped(self, result: JobResult) -> None:
        if self._is_range:  # a range only counts its skipped jobs, at the end
            return
        if has_many_checks(result.job.target.policy) and result.receipt.result == Result.PASS:
            self._reused.append(result)
        else:
            print_lines(run_text.result_lines(result, offers_force=self._offers_force))

    def note(self, text: str) -> None:
        with self._exclusive_terminal():
            print_lines([f"evidence: {text}"])

    def warn(self, text: str) -> None:
        with self._exclusive_terminal():
            print_lines([warning_line(text)])

    def close(self) -> None:
        """Remove the progress bar, and show the skipped jobs that were held back."""
        with self._exclusive_terminal():
            self._job_count = 0
            print_lines(run_text.reused_lines(self._reused, self._offers_force))

    def _run_buffered(self, run: Callable[[Console], JobResult]) -> JobResult:
        """Send a job's output to temporary files, and show all of it when the job ends."""
        lines: list[Line] = []
        with ExitStack() as stack:
            streams = dict.fromkeys((self._stdout, STDERR))
            buffers = {stream: stack.enter_context(TemporaryFile()) for stream in streams}
            stdout, stderr = buffers[self._stdout].fileno(), buffers[STDERR].fileno()
            try:
                result = run(Console(stdout, stderr, lambda text: lines.append(warning_line(text))))
                lines += run_text.result_lines(result, self._is_range)
                return result
            finally:
                with self._exclusive_terminal():
                    self._jobs_done += 1
                    for stream, buffer in buffers.items():
                        buffer.seek(0)
                        echo = OutputEcho(stream)
                        while chunk := buffer.read(PIPE_SIZE):
                            echo.show(chunk)
                    print_lines(lines)

    @contextmanager
    def _exclusive_terminal(self) -> Iterator[None]:
        """Lock the terminal for one thread. Erase the progress bar first, and redraw it after."""
        with self._lock:
            sys.stderr.write(f"\r{' ' * len(self._bar)}\r" if self._bar else "")
            sys.stderr.flush()
            yield
            self._bar = self._format_bar()
            sys.stderr.write(self._bar)
            sys.stderr.flush()

    def _format_bar(self) -> str:
        if not self._has_bar or self._jobs_done >= self._job_count:
            return ""
        filled = "#" * (BAR_COLUMNS * self._jobs_done // self._job_count)
        bar = f"[{filled:-<{BAR_COLUMNS}}] {self._jobs_done}/{self._job_count}"
        return bar[-max(shutil.get_terminal_size().columns - 1, 10) :]
