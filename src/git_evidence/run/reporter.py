"""What runs tell whoever watches them, and what they amount to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from git_evidence.gate.subjects import Target
from git_evidence.git.objects import Commit
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import (
    Result,
)
from git_evidence.run.sites.base import Console
from git_evidence.run.step import JobResult


class Reporter(Protocol):
    """It is called from several threads."""

    def expect(self, jobs: int) -> None:
        """So many are about to run."""

    def run_job(self, work: Callable[[Console], JobResult]) -> JobResult:
        """Lets the work run, and shows its output and what became of it."""

    def skipped(self, step: JobResult) -> None: ...

    def warn(self, text: str) -> None: ...


class RunSummary(NamedTuple):
    target: Target  # of a range, the newest
    results: list[JobResult]
    not_run: Sequence[tuple[Commit | None, EvidenceError]] = ()
    is_whole: bool = True  # whether every job has its step

    @property
    def passed(self) -> bool:
        every = all(step.receipt.result == Result.PASS for step in self.results)
        return every and self.is_whole and not self.not_run
