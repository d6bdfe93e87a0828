"""How runs report their progress, and the summary that they return."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from git_evidence.gate.subjects import Target
from git_evidence.git.objects import Commit
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.run.job import Job
from git_evidence.run.job_runs import JobResult
from git_evidence.run.needs import NotStarted
from git_evidence.run.sites.base import Console


class Reporter(Protocol):
    """Shows the progress of jobs. Its methods are called from several threads."""

    def expect(self, job_count: int) -> None:
        """Note how many jobs are about to run."""

    def run_job(self, run: Callable[[Console], JobResult]) -> JobResult:
        """Call `run` with a console for the job's output, and show the result."""

    def skipped(self, result: JobResult) -> None:
        """Show that an earlier pass was reused."""

    def note(self, text: str) -> None:
        """Say why something is about to happen."""

    def warn(self, text: str) -> None: ...


class PlannedJob(NamedTuple):
    """What `run --dry-run` expects of one job."""

    job: Job
    will_run: bool
    why: str
    receipt: Receipt | None = None  # the pass that it would reuse


class RunSummary(NamedTuple):
    target: Target  # for a range, the newest commit
    results: list[JobResult]
    not_run: Sequence[tuple[Commit | None, EvidenceError]] = ()
    is_complete: bool = True  # whether every job has a result, or is in `not_started`
    not_started: Sequence[NotStarted] = ()
    planned: Sequence[PlannedJob] = ()  # only for a dry run, which has no results

    @property
    def passed(self) -> bool:
        all_passed = all(result.receipt.result == Result.PASS for result in self.results)
        return all_passed and self.is_complete and not (self.not_run or self.not_started)

    def followed_by(self, later: "RunSummary") -> "RunSummary":
        """Return one summary of both sets of runs."""
        return RunSummary(
            later.target,
            [*self.results, *later.results],
            [*self.not_run, *later.not_run],
            self.is_complete and later.is_complete,
            [*self.not_started, *later.not_started],
            [*self.planned, *later.planned],
        )
