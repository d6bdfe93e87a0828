"""Shows runs as they happen: their output, their results, and a range's progress."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from git_evidence.run import run_text
from git_evidence.run.sites.base import Console
from git_evidence.run.step import JobResult
from git_evidence.system.process import PIPE_SIZE, OutputEcho
from git_evidence.system.terminal import Line, print_lines, warning_line

STDOUT, STDERR = 1, 2
BAR = 30  # columns


class LiveReporter:
    """Output that could mix with another run's, or with the bar, is held until its run ends.

    With `keep_stdout_free`, a command's standard output is shown on standard error.
    """

    def __init__(self, keep_stdout_free: bool, at_once: int = 1, of_range: bool = False) -> None:
        self._stdout = STDERR if keep_stdout_free else STDOUT
        self._of_range = of_range
        self._has_bar = of_range and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._holds_back = at_once > 1 or self._has_bar
        self._lock = threading.Lock()
        self._done = self._total = 0
        self._bar = ""

    def expect(self, jobs: int) -> None:
        with self._turn():
            self._total = jobs

    def run_job(self, work: Callable[[Console], JobResult]) -> JobResult:
        if not self._holds_back:
            step = work(Console(self._stdout, STDERR, self.warn))
            print_lines(run_text.step_lines(step, self._of_range))
            return step
        from tempfile import TemporaryFile

        lines: list[Line] = []
        with ExitStack() as stack:
            targets = dict.fromkeys((self._stdout, STDERR))
            held = {target: stack.enter_context(TemporaryFile()) for target in targets}
            out, err = held[self._stdout].fileno(), held[STDERR].fileno()
            try:
                step = work(Console(out, err, lambda text: lines.append(warning_line(text))))
                lines += run_text.step_lines(step, self._of_range)
                return step
            finally:
                with self._turn():
                    self._done += 1
                    for target, file in held.items():
                        file.seek(0)
                        echo = OutputEcho(target)
                        while chunk := file.read(PIPE_SIZE):
                            echo.show(chunk)
                    print_lines(lines)

    def skipped(self, step: JobResult) -> None:
        if not self._of_range:  # which counts them at its end
            print_lines(run_text.step_lines(step))

    def warn(self, text: str) -> None:
        with self._turn():
            print_lines([warning_line(text)])

    def close(self) -> None:
        with self._turn():
            self._total = 0

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """The terminal for one thread, with the bar taken off it meanwhile."""
        with self._lock:
            sys.stderr.write(f"\r{' ' * len(self._bar)}\r" if self._bar else "")
            sys.stderr.flush()
            yield
            self._bar = ""
            if self._has_bar and self._done < self._total:
                filled = "#" * (BAR * self._done // self._total)
                bar = f"[{filled:-<{BAR}}] {self._done}/{self._total}"
                self._bar = bar[-max(shutil.get_terminal_size().columns - 1, 10) :]
            sys.stderr.write(self._bar)
            sys.stderr.flush()
