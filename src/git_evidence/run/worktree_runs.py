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
from git_evidence.model.policy import Check
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import (
    JobResult,
    accepted_passes,
    evidence_for_job,
    file_reused_receipts,
    run_job,
)
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.pool import Worker, run_in_parallel
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.sites.local import WorktreeSite
from git_evidence.run.skipping import SameTools, outputs_on_disk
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
        self._outputs_matter = False  # whether a check will run, and so may use another's outputs
        self._awaited_builds: dict[str | None, list[Check]] = {}  # by the later check's name
        self._first_outputs: dict[str | None, dict[str, str | None]] = {}  # before anything ran

    def run(self) -> RunSummary:
        """Run the requested checks. A failure does not stop the later checks; a signal does."""
        jobs, at_once = self._planner.jobs(self._take_snapshot()), self._request.at_once
        if self._options.host:
            return run_in_copies(self._repo, jobs, at_once, self._options, self._reporter)
        if not self._request.ad_hoc and any(c.outputs for c in jobs[0].target.policy.checks):
            self._outputs_matter = self._request.force or not all(
                map(self._has_pass_with_same_tools, jobs)
            )
        if self._outputs_matter:
            jobs = self._with_premature_passes([*self._outdated_builds(jobs), *jobs])
        if self._awaited_builds:
            at_once = 1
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
        self._has_same_tools = SameTools(self._repo)
        return as_target(self._repo, worktree)

    def _outdated_builds(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield the checks that were not asked for, but must renew their outputs first.

        They stand before a requested check in the policy, and have passed on this tree, so the
        gate would never ask for them again. Yet the outputs on disk are not those of that pass.
        """
        target, requested = jobs[0].target, {job.check.name for job in jobs}
        names = [check.name for check in target.policy.checks]
        for check in target.policy.checks[: max(map(names.index, requested))]:
            if check.name in requested or not (on_disk := outputs_on_disk(self._repo.root, check)):
                continue
            job = self._planner.job(target, check)
            passes = evidence_for_job(self._repo, current_notes(self._repo), job).trusted_passes
            if not passes and check.required:
                self._reporter.warn(
                    f"{check.name} has not passed on this tree, so its outputs may be out of date"
                )
            elif passes and all(passed.outputs != on_disk for passed in passes):
                yield job

    def _with_premature_passes(self, jobs: list[Job]) -> list[Job]:
        """Add the checks that passed on this tree before one of these builds did.

        Such a check may have used another tree's outputs. It is skipped only if the build leaves
        them as they are.
        """
        target, notes = jobs[0].target, current_notes(self._repo)
        checks = target.policy.checks
        names = [check.name for check in checks]
        for build in jobs:
            on_disk = outputs_on_disk(self._repo.root, build.check)
            if not on_disk or evidence_for_job(self._repo, notes, build).trusted_passes:
                continue
            self._first_outputs[build.check.name] = on_disk
            for check in checks[names.index(build.check.name) + 1 :]:
                passes = [
                    p.receipt for p in self._accepted_passes(self._planner.job(target, check))
                ]
                if passes and all(p.tree == target.tree and not p.clean_copy for p in passes):
                    self._awaited_builds.setdefault(check.name, []).append(build.check)
        if not self._awaited_builds:
            return jobs
        added = self._awaited_builds.keys() - {job.check.name for job in jobs}
        jobs = [*jobs, *(self._planner.job(target, c) for c in checks if c.name in added)]
        return sorted(jobs, key=lambda job: names.index(job.check.name))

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
        if not (passes := self._accepted_passes(job)):
            return None
        obstacle = "with other tools or packages"
        passes = [p for p in passes if self._has_same_tools(job.check, p.receipt)]
        if passes and self._outputs_matter:
            obstacle = "its outputs on disk are not those of that run"
            on_disk = outputs_on_disk(self._repo.root, job.check)
            passes = [p for p in passes if p.receipt.outputs == on_disk]
        for build in self._awaited_builds.get(job.check.name, ()):
            if outputs_on_disk(self._repo.root, build) != self._first_outputs[build.name]:
                obstacle, passes = f"before {build.name} renewed its outputs", []
        if not passes:
            self._reporter.note(f"{job.check.name} runs again: it has passed, but {obstacle}")
            return None
        file_reused_receipts(self._repo, passes[:1])
        self._reporter.skipped(passes[0])
        return passes[0]

    def _has_pass_with_same_tools(self, job: Job) -> bool:
        return any(self._has_same_tools(job.check, p.receipt) for p in self._accepted_passes(job))

    def _accepted_passes(self, job: Job) -> list[JobResult]:
        repo, host_class = self._repo, self._options.host_class
        return accepted_passes(repo, current_notes(repo), job, host_class, needs_clean_copy=False)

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
