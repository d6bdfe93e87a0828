"""Runs checks on the worktree as it is, with its uncommitted changes: in place, or in a copy."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import combinations, product

from git_evidence.gate.subjects import Target
from git_evidence.gate.worktree import as_target, open_worktree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.run.commit_runs import CommitRuns
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_locks import JobLocks, Unlock
from git_evidence.run.job_runs import (
    JobEvidence,
    JobResult,
    accepted_passes,
    evidence_for_job,
    evidence_for_jobs,
    file_reused_receipts,
    run_job,
)
from git_evidence.run.needed_outputs import provide_outputs
from git_evidence.run.needs import JobKey, NotStarted, job_key, with_needs
from git_evidence.run.plan_text import planned_reuse
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.pool import run_in_parallel
from git_evidence.run.reasons import OTHER_TOOLS, RunReasons
from git_evidence.run.reporter import PlannedJob, Reporter, RunSummary
from git_evidence.run.sites.local import WorktreeSite
from git_evidence.run.skipping import SameTools, outputs_on_disk
from git_evidence.run.worktree_queue import WorktreeQueue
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
        self._locks = JobLocks(repo, request.force, reporter.note)
        self._reasons = RunReasons(request, options, reporter)
        self._obstacles: dict[str | None, str | None] = {}  # why a check's pass will not do
        self._evidence: dict[tuple[str | None, JobKey], tuple[Job, JobEvidence]] = {}
        self._needed: set[str | None] = set()  # the checks that a check which will run needs
        self._outputs_matter = False  # whether a check will run, and so may use another's outputs
        self._awaited_builds: dict[str | None, list[Check]] = {}  # by the later check's name
        self._first_outputs: dict[str | None, dict[str, str | None]] = {}  # before anything ran

    def run(self) -> RunSummary:
        """Run the requested checks. A failure does not stop the later checks; a signal does.

        Those that run in a copy all test the first snapshot, whatever is edited meanwhile. They
        come last, so that the others see that snapshot too, unless --fail-fast makes order matter.
        """
        jobs = self._planner.jobs(self._take_snapshot())
        all_in_copies = self._options.host or self._options.fresh
        in_copy = [job for job in jobs if job.check.runs_in_copy or all_in_copies]
        names = {name for job in in_copy for name in (job.check.name, *_needed_names(job.check))}
        for_copies = [job for job in jobs if job.check.name in names]
        for_worktree = [job for job in jobs if job.check.name not in names]
        copies = CommitRuns(self._repo, self._request, self._options, self._reporter)
        if not for_worktree:
            return copies.run_jobs(for_copies)
        if not for_copies:
            return self._run_in_worktree(for_worktree)
        if jobs[0] is for_worktree[0] or not self._request.fail_fast:
            first = self._run_in_worktree(for_worktree)
            return first.followed_by(
                self._stopped(first, for_copies) or copies.run_jobs(for_copies)
            )
        first = copies.run_jobs(for_copies)
        if stopped := self._stopped(first, for_worktree):
            return first.followed_by(stopped)
        target = self._take_snapshot()
        later = self._run_in_worktree([self._planner.job(target, j.check) for j in for_worktree])
        return first.followed_by(later)._replace(target=first.target)

    def _stopped(self, so_far: RunSummary, remaining: Sequence[Job]) -> RunSummary | None:
        """Return the summary of the remaining jobs, if a signal or --fail-fast stops them."""
        if stop_signal():
            return RunSummary(so_far.target, [], is_complete=False)
        if self._request.fail_fast and not so_far.passed:
            return RunSummary(
                so_far.target, [], not_started=[NotStarted(j, None) for j in remaining]
            )
        return None

    def _run_in_worktree(self, jobs: list[Job]) -> RunSummary:
        """Wait for other commands' runs of these jobs, whose passes then count like any other."""
        request = self._request
        named = [job for job in jobs if job.check.name]
        self._judge_together(named)
        to_lock = [job for job in named if request.force or not self._has_pass_with_same_tools(job)]
        self._reasons.expect(len(to_lock))
        with self._locks.hold(self._repo, [] if request.dry_run else to_lock) as unlock:
            return self._run_locked(jobs, unlock)

    def _run_locked(self, jobs: list[Job], unlock: Unlock) -> RunSummary:
        at_once, request = self._request.at_once, self._request
        if not request.ad_hoc and any(c.outputs for c in jobs[0].target.policy.checks):
            self._outputs_matter = request.force or not all(
                map(self._has_pass_with_same_tools, jobs)
            )
        if self._outputs_matter:
            jobs = self._with_premature_passes([*self._outdated_builds(jobs), *jobs])
        if self._awaited_builds:
            at_once = 1
        jobs = self._with_needs(jobs)
        if request.dry_run:
            return RunSummary(jobs[0].target, [], planned=list(map(self._plan, jobs)))
        if at_once > 1 and (names := _conflicting_checks(jobs)):
            self._reporter.warn(f"{names} may write the same file, so the checks take turns")
            at_once = 1
        queue = WorktreeQueue(jobs, request.fail_fast, on_result=unlock)
        self._run_in_groups(queue, jobs[0].target, at_once)
        reused = (r for r in queue.results if not r.run and r.receipt.result == Result.PASS)
        file_reused_receipts(self._repo, list(reused))
        return RunSummary(jobs[0].target, queue.results, (), queue.is_empty, queue.not_started)

    def _plan(self, job: Job) -> PlannedJob:
        passes, obstacle = self._passes_that_spare(job)
        if passes:
            return planned_reuse(passes[0])
        return PlannedJob(job, True, self._reasons.why(self._repo, job, obstacle))

    def _with_needs(self, jobs: Sequence[Job]) -> list[Job]:
        """Add the needs of the jobs that will run, each before the jobs that need it."""
        with_needs_of_own = (job for job in jobs if job.check.needs)
        will_run = [
            job
            for job in with_needs_of_own
            if not (self._passes_that_spare(job)[0] or self._failure_meanwhile(job))
        ]
        self._needed = {name for job in will_run for name in _needed_names(job.check)}
        ordered = with_needs(self._repo, jobs)
        return [job for job in ordered if not job.is_implied or job.check.name in self._needed]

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
        needed = {name for job in jobs for name in _needed_names(job.check)}
        names = [check.name for check in target.policy.checks]
        for check in target.policy.checks[: max(map(names.index, requested))]:
            if check.name in requested or check.name in needed or check.runs_in_copy:
                continue
            if not (on_disk := outputs_on_disk(self._repo.root, check)):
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
        for build in (job for job in jobs if not job.check.arguments):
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

    def _run_in_groups(self, queue: WorktreeQueue, target: Target, at_once: int) -> None:
        """Run `at_once` checks at a time, with a new snapshot if a group changed the worktree."""
        while not (queue.is_empty or stop_signal()):
            group: list[Job] = []
            plan = partial(self._planner.job, target)
            while len(group) < at_once and (job := queue.take(plan, running=group)):
                if earlier_pass := self._skip_if_passed(job):
                    queue.add_result(earlier_pass, has_files=self._is_needed(job))
                elif failure := self._failure_meanwhile(job):
                    self._reporter.skipped(failure)
                    queue.add_result(failure)
                elif not queue.put_back_for_needs(job, plan):
                    group.append(job)
            if len(group) > 1:
                for result in self._run_in_parallel(group):
                    queue.add_result(result)
            elif group:
                queue.add_result(self._run_job(self._repo, group[0]))
            if not (queue.is_empty or stop_signal()):
                self._has_same_tools = SameTools(self._repo)
                target = target if self._site.is_unchanged else self._take_snapshot()

    def _run_in_parallel(self, group: Sequence[Job]) -> Iterator[JobResult]:
        def open_worker(repo: Repository) -> nullcontext[Callable[[Job], JobResult]]:
            return nullcontext(partial(self._run_job, repo))

        for outcome in run_in_parallel(self._repo, group, len(group), open_worker):
            if isinstance(outcome, EvidenceError):
                raise outcome
            if outcome:
                yield outcome

    def _skip_if_passed(self, job: Job) -> JobResult | None:
        """Report and return the earlier pass that makes the job unnecessary, if there is one."""
        passes, self._obstacles[job.check.name] = self._passes_that_spare(job)
        if passes:
            self._reporter.skipped(passes[0])
        return passes[0] if passes else None

    def _passes_that_spare(self, job: Job) -> tuple[list[JobResult], str | None]:
        """Return the passes that make the job unnecessary, or else why those it has do not.

        The outputs of a needed check are restored for that, where they can be.
        """
        if self._request.ad_hoc or (self._request.force and not job.is_implied):
            return [], None
        if not (passes := self._accepted_passes(job)):
            return [], None
        if not (passes := [p for p in passes if self._has_same_tools(job.check, p.receipt)]):
            return [], OTHER_TOOLS
        if self._is_needed(job):
            if not job.check.outputs:
                return [], "another check needs its files, and it declares no outputs"
            provided = provide_outputs(self._repo, self._repo.root, passes, self._request.dry_run)
            passes = [provided] if provided else []
        elif self._outputs_matter:
            on_disk = outputs_on_disk(self._repo.root, job.check)
            passes = [p for p in passes if p.receipt.outputs == on_disk]
        for build in self._awaited_builds.get(job.check.name, ()):
            if outputs_on_disk(self._repo.root, build) != self._first_outputs[build.name]:
                return [], f"before {build.name} renewed its outputs"
        return passes, None if passes else "its outputs on disk are not those of that run"

    def _failure_meanwhile(self, job: Job) -> JobResult | None:
        return self._locks.failure_meanwhile(self._repo, job, self._options, needs_clean_copy=False)

    def _is_needed(self, job: Job) -> bool:
        return job.is_implied or job.check.name in self._needed

    def _has_pass_with_same_tools(self, job: Job) -> bool:
        return any(self._has_same_tools(job.check, p.receipt) for p in self._accepted_passes(job))

    def _accepted_passes(self, job: Job) -> list[JobResult]:
        repo, notes = self._repo, current_notes(self._repo)
        judged_job, evidence = self._evidence.get((notes.fanout.root, job_key(job)), (None, None))
        if not (evidence and judged_job and judged_job.check == job.check):
            evidence = evidence_for_job(repo, notes, job)
        return accepted_passes(repo, evidence, job, self._options.host_class, False)

    def _judge_together(self, jobs: Sequence[Job]) -> None:
        """Ask the gate about all jobs at once. Its answers hold until the notes change."""
        notes = current_notes(self._repo)
        for job, evidence in zip(jobs, evidence_for_jobs(self._repo, notes, jobs), strict=True):
            self._evidence[notes.fanout.root, job_key(job)] = job, evidence

    def _run_job(self, repo: Repository, job: Job) -> JobResult:
        why = self._reasons.announce(repo, job, self._obstacles.get(job.check.name))
        result = self._reporter.run_job(partial(run_job, repo, self._site, job, self._options))
        return result._replace(why=why)


def _needed_names(check: Check) -> list[str | None]:
    return [table.name for table in check.needed_tables]


def _conflicting_checks(jobs: Sequence[Job]) -> str | None:
    """Name two checks that could mistake each other's reports or outputs for their own."""
    for first, second in combinations((job.check for job in jobs), 2):
        if first.name in _needed_names(second):  # they take turns anyway
            continue
        for left, right in product(first.products, second.products):
            if _may_cover(left, right) or _may_cover(right, left):
                return f"{first.name} and {second.name}"
    return None


def _may_cover(pattern: str, other: str) -> bool:
    """Return whether `pattern` could match `other`, going by the text before its first wildcard."""
    prefix, *after_wildcards = re.split(r"[*?[]", pattern)
    return f"{other}/".startswith(prefix if after_wildcards else f"{prefix}/")
