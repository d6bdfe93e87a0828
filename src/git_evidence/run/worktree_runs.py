"""Runs checks on the worktree as it is."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import combinations

from git_evidence.gate.subjects import Target
from git_evidence.gate.worktree import as_target, open_worktree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.sites.local import InWorktree
from git_evidence.run.step import JobResult, file_on_their_commits, run_job, skip
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal


class WorktreeRuns(ExitStack):
    """A failure does not stop the rest; a signal does."""

    def __init__(
        self, repo: Repository, request: RunRequest, options: RunOptions, reporter: Reporter
    ) -> None:
        super().__init__()
        self._repo = repo
        self._request = request
        self._options = options
        self._reporter = reporter
        self._planner = Planner(repo, current_notes(repo), request)

    def run(self) -> RunSummary:
        jobs = self._planner.jobs(self._snapshot())
        if self._options.host:
            from git_evidence.run.copies import run_in_copies

            return run_in_copies(
                self._repo, jobs, self._request.at_once, self._options, self._reporter
            )
        at_once = self._request.at_once
        if at_once > 1 and (clash := _clash(jobs)):
            self._reporter.warn(f"{clash} may write the same file, so the checks take turns")
            at_once = 1
        steps = list(self._in_groups(jobs, at_once))
        return RunSummary(jobs[0].target, steps, is_whole=len(steps) == len(jobs))

    def _snapshot(self) -> Target:
        self.close()
        products = self._request.ad_hoc.products if self._request.ad_hoc else ()
        worktree = self.enter_context(open_worktree(self._repo, products))
        self._site = InWorktree(self._repo, worktree.snapshot)
        return as_target(self._repo, worktree)

    def _in_groups(self, jobs: Sequence[Job], at_once: int) -> Iterator[JobResult]:
        """Each group gets the tree as the one before it left it, once that has ended."""
        target, waiting = jobs[0].target, [job.check for job in jobs]
        while waiting and not stop_signal():
            group: list[Job] = []
            while waiting and len(group) < at_once:
                job = self._planner.job(target, waiting.pop(0))
                if step := self._skip(job):
                    yield step
                else:
                    group.append(job)
            if len(group) > 1:
                yield from self._together(group)
            elif group:
                yield self._run(self._repo, group[0])
            if waiting and not stop_signal():
                target = self._snapshot()

    def _together(self, group: Sequence[Job]) -> Iterator[JobResult]:
        from git_evidence.run.pool import run_in_parallel

        for result in run_in_parallel(
            self._repo, group, len(group), lambda own: nullcontext(partial(self._run, own))
        ):
            if isinstance(result, EvidenceError):
                raise result
            if result:
                yield result

    def _skip(self, job: Job) -> JobResult | None:
        if self._request.force or self._request.ad_hoc:
            return None
        repo = self._repo
        if step := skip(repo, current_notes(repo), job, self._options.host_class, False):
            file_on_their_commits(repo, [step])
            self._reporter.skipped(step)
        return step

    def _run(self, repo: Repository, job: Job) -> JobResult:
        return self._reporter.run_job(partial(run_job, repo, self._site, job, self._options))


def _clash(jobs: Sequence[Job]) -> str | None:
    """Two checks of which one could take the other's report or output for its own."""
    for one, other in combinations((job.check for job in jobs), 2):
        if any(
            _may_overlap(a, b) or _may_overlap(b, a) for a in one.products for b in other.products
        ):
            return f"{one.name} and {other.name}"
    return None


def _may_overlap(pattern: str, other: str) -> bool:
    start, *wildcards = re.split(r"[*?[]", pattern)
    return f"{other}/".startswith(start if wildcards else f"{start}/")
