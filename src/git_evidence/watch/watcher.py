"""The loop of `watch`: look at the refs, start or end a worker, and show the state."""

import os
import time
from collections.abc import Sequence

from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.system.background import BackgroundProcess
from git_evidence.system.signals import catch_stop_signals, signal_name, stop_signal
from git_evidence.system.terminal import Line, error_lines, warning_line
from git_evidence.watch import worker
from git_evidence.watch.backlog import Backlog, RunKey, find_backlog
from git_evidence.watch.changes import ChangeDetector
from git_evidence.watch.scheduling import Batch, next_batch, reason_to_stop
from git_evidence.watch.watch_text import WatchDisplay

POLL_SECONDS = 0.1


class Watcher:
    def __init__(self, repo: Repository, display: WatchDisplay) -> None:
        self._repo = repo
        self._display = display
        self._changes = ChangeDetector(repo)
        self._backlog = Backlog()
        # What a worker has had its turn at. So a check that cannot start is not tried for ever.
        self._tried: set[RunKey] = set()
        self._worker: tuple[Batch, BackgroundProcess] | None = None
        self._errors: Sequence[Line] = ()  # those that were shown, and still hold

    def watch(self) -> None:
        """Go on until a stop signal comes, and then wait for the worker to end its run."""
        self._repo.end_processes()
        with catch_stop_signals():
            try:
                while not stop_signal():
                    if self._changes.has_changed():
                        self._update()
                    self._wait()
            finally:
                if self._worker:
                    self._worker[1].stop()

    def _update(self) -> None:
        """Judge the commits again, and act on that. After an error, wait for the next change."""
        if not os.path.isdir(self._repo.git_dir):
            hint = Hint(evidence("watch"), "where it is now")
            raise EvidenceError(f"{self._repo.git_dir} was moved or deleted", hint)
        errors: list[Line] = []
        try:
            with open_repository(self._repo.git.cwd) as repo:
                self._backlog = find_backlog(repo)
            self._tried &= self._backlog.lacking
            self._start_or_stop()
        except (EvidenceError, OSError) as error:
            errors = error_lines(error)
        if stop_signal():  # Ctrl-C kills git too
            return
        for watched in self._backlog.commits:
            if watched.problem:
                errors += [f"evidence: {watched.commit.id[:7]} cannot be run"]
                errors += error_lines(watched.problem)
        if errors != self._errors:
            self._errors = errors
            self._display.print(errors)
        self._display.show(self._backlog, self._tried, is_busy=self._worker is not None)

    def _start_or_stop(self) -> None:
        if self._worker:
            batch, process = self._worker
            reason = reason_to_stop(batch, self._backlog, self._tried)
            if reason and not process.was_asked_to_stop:
                process.ask_to_stop()
                self._display.print([f"evidence: {batch.watched.commit.id[:7]} stopped: {reason}"])
        elif chosen := next_batch(self._backlog, self._tried):
            argv = worker.command(chosen.watched.commit, chosen.names.values())
            self._worker = chosen, BackgroundProcess(argv, self._repo.git.cwd, self._repo.git.env)

    def _wait(self) -> None:
        """Pass on the worker's output for a moment, or sleep if there is no worker."""
        if not self._worker:
            time.sleep(POLL_SECONDS)
            return
        batch, process = self._worker
        lines = [worker.decode_line(line) for line in process.read_lines(POLL_SECONDS)]
        if process.status is not None:
            self._worker = None
            self._changes.forget()
            if not process.was_asked_to_stop:
                self._tried.update(batch.names)
                if process.status < 0:
                    commit = batch.watched.commit.id[:7]
                    killed = f"killed by {signal_name(-process.status)}"
                    lines.append(warning_line(f"the run on {commit} was {killed}"))
        self._display.print(lines)
