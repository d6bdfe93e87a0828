"""The process in which `watch` runs one commit's checks, in a copy and at a low priority.

It is a process of its own so that a signal can end its runs, and not the watch. Each line of its
output is a line to show, as JSON.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from git_evidence.enforce.push_text import set_aside_lines
from git_evidence.explain.record_text import log_command
from git_evidence.git.objects import Commit
from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import MANY_CHECKS
from git_evidence.model.record_parts import Result
from git_evidence.run import run_text
from git_evidence.run.commit_runs import CommitRuns
from git_evidence.run.job import run_options_for
from git_evidence.run.job_runs import JobResult
from git_evidence.run.planning import RunRequest
from git_evidence.run.sites.base import Console
from git_evidence.system.background import stop_when_asked
from git_evidence.system.priority import lower_priority
from git_evidence.system.process import OutputEcho
from git_evidence.system.signals import catch_stop_signals, stop_signal
from git_evidence.system.startup import prepare_process
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    error_lines,
    hint_line,
    warning_line,
)


def command(commit: Commit, names: Iterable[str]) -> list[str]:
    """Return the worker's command line. `-P` keeps the worktree off Python's import path."""
    return [sys.executable, "-P", "-m", __name__, commit.id, *names]


def decode_line(data: bytes) -> Line:
    with suppress(ValueError, TypeError):
        line = json.loads(data)
        return line if isinstance(line, str) else HighlightedLine(*line)
    return data.decode(errors="replace")  # from Python itself, which may have failed to start


def _send(lines: Iterable[Line]) -> None:
    """Pass lines to the watch. A run that was stopped has no result worth showing."""
    if not stop_signal():
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        OutputEcho(sys.stdout.fileno()).show(text.encode())


class WorkerReporter:
    """The `Reporter` that shows results, and leaves the checks' output to their receipts.

    Of many checks, it shows only the first that do not pass. The closing lines count them all.
    """

    def __init__(self, check_count: int) -> None:
        self._is_summary = check_count > MANY_CHECKS
        self._shown = 0

    def expect(self, job_count: int) -> None:
        pass

    def run_job(self, run: Callable[[Console], JobResult]) -> JobResult:
        with open(os.devnull, "wb") as nowhere:
            result = run(Console(nowhere.fileno(), nowhere.fileno(), self.warn))
        if self._show(result) and result.receipt.result == Result.FAIL:
            _send([hint_line(Hint(log_command(result.receipt), "its log"))])
        return result

    def skipped(self, result: JobResult) -> None:
        if not result.job.is_implied:  # so another command has just run it
            self._show(result)

    def _show(self, result: JobResult) -> bool:
        """Show the result unless it is left to the count, and return whether it was shown."""
        ending = result.receipt.result
        if self._is_summary and (ending == Result.PASS or self._shown >= MANY_CHECKS):
            return False
        self._shown += 1
        _send(run_text.result_lines(result, with_commit=True))
        return True

    def note(self, text: str) -> None:
        if not self._is_summary:  # there is a note for each check
            _send([f"evidence: {text}"])

    def warn(self, text: str) -> None:
        _send([warning_line(text)])


def _run_checks(commit: str, names: Sequence[str]) -> None:
    with open_repository() as repo:
        options = run_options_for(repo, None, None)._replace(chose_copy=True, provenance=None)
        runs = CommitRuns(repo, RunRequest(names), options, WorkerReporter(len(names)))
        summary = runs.run_commits([repo.commit(commit)])
        receipts = (result.receipt for result in summary.results)
        set_aside = [str(r.check) for r in receipts if r.is_set_aside and r.has_failed]
        _send(set_aside_lines(set_aside))
        _send(run_text.closing_lines(repo, summary, with_commit=True))


def main() -> None:
    prepare_process()
    lower_priority()
    with catch_stop_signals():
        stop_when_asked()
        try:
            _run_checks(sys.argv[1], sys.argv[2:])
        except Exception as error:
            _send(error_lines(error))


if __name__ == "__main__":
    main()
