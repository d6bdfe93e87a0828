"""Runs checks on the worktree as it is, with its uncommitted changes."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import combinations, product

from git_evidence.gate.subjects import Target
from git_evidence.gate.worktree import as_target, open_worktree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, file_reused_receipts, reusable_pass, run_job
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.pool import Worker, run_in_parallel
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.sites.local import WorktreeSite
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal


class WorktreeRuns(ExitStack):
    """Carries out a plain `run`. Use it in a `with` block, which releases the snapshot."""

    def __init__(
        self, repo: Repository, request: RunRequest, options: RunOptions, reporter: Reporter
    ) -> None:
        super().__init__()
        self._repo = repo
        self._request = request
        self._options = options
        self._reporter = reporter
        self._planner = Planner(repo, request)

    def run(self) -> RunSummary:
        """Run the requested checks. A failure does not stop the later checks; a signal does."""
        jobs, at_once = self._planner.jobs(self._take_snapshot()), self._request.at_once
        if self._options.host:
            return run_in_copies(self._repo, jobs, at_once, self._options, self._reporter)
        if at_once > 1 and (names := _conflicting_checks(jobs)):
            self._reporter.warn(f"{names} may write the same file, so the checks take turns")
            at_once = 1
        results = list(self._run_in_groups(jobs, at_once))
        return RunSummary(jobs[0].target, results, is_complete=len(results) == len(jobs))

    def _take_snapshot(self) -> Target:
        """Snapshot the worktree, in place of the previous snapshot."""
        self.close()
        worktree = self.enter_context(open_worktree(self._repo, ad_hoc=self._request.ad_hoc))
        self._site = WorktreeSite(self._repo, worktree.snapshot)
        return as_target(self._repo, worktree)

    def _run_in_groups(self, jobs: Sequence[Job], at_once: int) -> Iterator[JobResult]:
        """Run `at_once` checks at a time, taking a new snapshot after each group has ended."""
        target, waiting = jobs[0].target, [job.check for job in jobs]
        while waiting and not stop_signal():
            group: list[Job] = []
            while waiting and len(group) < at_once:
                job = self._planner.job(target, waiting.pop(0))
                if earlier_pass := self._skip_if_passed(job):
                    yield earlier_pass
                else:
                    group.append(job)
            if len(group) > 1:
                yield from self._run_in_parallel(group)
            elif group:
                yield self._run_job(self._repo, group[0])
            if waiting and not stop_signal():
                target = self._take_snapshot()

    def _run_in_parallel(self, group: Sequence[Job]) -> Iterator[JobResult]:
        def open_worker(repo: Repository) -> nullcontext[Worker]:
            return nullcontext(partial(self._run_job, repo))

        for outcome in run_in_parallel(self._repo, group, len(group), open_worker):
            if isinstance(outcome, EvidenceError):
                raise outcome
            if outcome:
                yield outcome

    def _skip_if_passed(self, job: Job) -> JobResult | None:
        """Report and return the earlier pass that makes the job unnecessary, if there is one."""
        if self._request.force or self._request.ad_hoc:
            return None
        repo, host_class = self._repo, self._options.host_class
        result = reusable_pass(repo, current_notes(repo), job, host_class, needs_clean_copy=False)
        if result:
            file_reused_receipts(repo, [result])
            self._reporter.skipped(result)
        return result

    def _run_job(self, repo: Repository, job: Job) -> JobResult:
        return self._reporter.run_job(partial(run_job, repo, self._site, job, self._options))


def _conflicting_checks(jobs: Sequence[Job]) -> str | None:
    """Name two checks that could mistake each other's reports or outputs for their own."""
    for first, second in combinations((job.check for job in jobs), 2):
        for left, right in product(first.products, second.products):
            if _may_cover(left, right) or _may_cover(right, left):
                return f"{first.name} and {second.name}"
    return None


def _may_cover(pattern: str, other: str) -> bool:
    """Return whether `pattern` could match `other`, going by the text before its first wildcard."""
    prefix, *after_wildcards = re.split(r"[*?[]", pattern)
    return f"{other}/".startswith(prefix if after_wildcards else f"{prefix}/")
