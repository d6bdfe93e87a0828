"""Runs jobs in clean copies, on this machine or on another host, each after all that it needs."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import failures_in
from git_evidence.run.copy_worker import CopyWorker
from git_evidence.run.host_worker import HostWorker, chains_for_host
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_locks import JobLocks, Unlock
from git_evidence.run.job_runs import (
    JobResult,
    accepted_passes,
    evidence_for_job,
    file_reused_receipts,
)
from git_evidence.run.needed_outputs import passes_for_a_copy, provide_outputs
from git_evidence.run.needs import (
    NotStarted,
    Progress,
    group_by_needs,
    job_key,
    needed_keys,
    with_needs,
)
from git_evidence.run.pool import run_in_parallel
from git_evidence.run.reasons import RunReasons
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.skipping import SameTools
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal

Chain = list[Job]  # jobs that run in one copy, each after those that it needs
Outcome = tuple[Job, JobResult | NotStarted | EvidenceError]


def run_in_copies(
    repo: Repository,
    jobs: Sequence[Job],
    at_once: int,
    options: RunOptions,
    reporter: Reporter,
    fail_fast: bool = False,
    locks: JobLocks | None = None,
    reasons: RunReasons | None = None,
) -> RunSummary:
    """Run the jobs and all that they need, up to `at_once` at a time.

    Each worker has one copy. Jobs that are linked by their needs go to one worker, and take turns.
    With `locks`, a job waits for another command that is running it, and takes that result.
    With `reasons`, each run is announced.
    """
    ordered = with_needs(repo, jobs)
    shared_paths = [path for job in ordered for path in job.check.products if os.path.isabs(path)]
    if shared_paths and at_once > 1:
        reporter.warn(f"every run writes {shared_paths[0]}, so they take turns")
        at_once = 1
    groups = [chains_for_host(g) if options.host else [g] for g in group_by_needs(ordered)]
    job_count = sum(len(chain) for group in groups for chain in group)
    reporter.expect(job_count)
    if reasons:
        reasons.expect(job_count)
    reads_stdin = at_once == job_count == 1 and not options.is_experiment
    progress = Progress(fail_fast)

    @contextmanager
    def open_runner(repo: Repository) -> Iterator[Callable[[list[Chain]], list[Outcome]]]:
        worker = (
            HostWorker(repo, options, reporter)
            if options.host
            else CopyWorker(repo, options, reporter, reads_stdin)
        )
        with worker:
            runner = _GroupRunner(repo, worker, options, reporter, progress, reasons)
            yield partial(runner.run_locked, locks) if locks and not options.host else runner.run

    by_group = run_in_parallel(repo, groups, at_once, open_runner)
    outcomes = [outcome for group in by_group if isinstance(group, list) for outcome in group]
    results = [outcome for _, outcome in outcomes if isinstance(outcome, JobResult)]
    errors = {  # an error that stops several checks of one commit is reported once
        (job.target.commit, outcome.message): (job.target.commit, outcome)
        for job, outcome in outcomes
        if isinstance(outcome, EvidenceError)
    }
    not_started = [outcome for _, outcome in outcomes if isinstance(outcome, NotStarted)]
    is_complete = not errors and {job_key(job) for job, _ in outcomes} >= {*map(job_key, jobs)}
    return RunSummary(jobs[-1].target, results, list(errors.values()), is_complete, not_started)


class _GroupRunner:
    """Gives one worker the jobs of a group, as far as they may start."""

    def __init__(
        self,
        repo: Repository,
        worker: CopyWorker | HostWorker,
        options: RunOptions,
        reporter: Reporter,
        progress: Progress,
        reasons: RunReasons | None,
    ) -> None:
        self._reasons = reasons
        self._repo = repo
        self._worker = worker
        self._options = options
        self._reporter = reporter
        self._progress = progress

    def run_locked(self, locks: JobLocks, group: list[Chain]) -> list[Outcome]:
        """Run what no other command has run meanwhile, with all that it needs."""
        (chain,) = group
        requested = [job for job in chain if not job.is_implied]
        with locks.hold(self._repo, requested) as unlock:
            found = (self._result_meanwhile(locks, job) for job in requested)
            done = {job_key(result.job): result for result in found if result}
            failed = {key for key, result in done.items() if result.receipt.result != Result.PASS}
            left = [job for job in requested if job_key(job) not in done]
            needed = {
                key for j in left if failed.isdisjoint(needed_keys(j)) for key in needed_keys(j)
            }
            outcomes: list[Outcome] = []
            to_run = []
            for job in chain:
                if job_key(job) in needed or job in left:
                    to_run.append(job._replace(is_implied=job not in left))
                elif result := done.get(job_key(job)):
                    if job_key(job) in failed:
                        self._progress.note_no_pass(job)
                    file_reused_receipts(self._repo, [result])
                    self._reporter.skipped(result)
                    outcomes.append((job, result))
            return [*outcomes, *self.run([to_run], unlock)]

    def _result_meanwhile(self, locks: JobLocks, job: Job) -> JobResult | None:
        """Return the result of a run that another command has made since this one started.

        Where `push` or `watch` chose the copy, any run that the gate counts will do.
        """
        repo, options = self._repo, self._options
        if stop_signal() or not (job.check.name and locks.has_news(repo)):
            return None
        in_copy = job.check.runs_in_copy or not options.chose_copy
        has_same_tools, evidence = SameTools(repo), evidence_for_job(repo, current_notes(repo), job)
        for passed in accepted_passes(repo, evidence, job, options.host_class, in_copy):
            is_same_check = passed.receipt.check == job.check.name
            if is_same_check and (options.chose_copy or has_same_tools(job.check, passed.receipt)):
                return passed
        if not failures_in(evidence.receipts):
            return None
        return locks.failure_meanwhile(repo, job, options, in_copy)

    def run(self, group: list[Chain], unlock: Unlock = lambda job: None) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for chain in group:
            for place, job in enumerate(chain):
                if stop_signal() or self._progress.has_no_pass(job):  # in an earlier chain
                    continue
                if outcome := self._outcome_of(job, chain[place + 1 :]):
                    outcomes.append((job, outcome))
                unlock(job)
            self._worker.end_group()
        return outcomes

    def _outcome_of(self, job: Job, later: Chain) -> JobResult | NotStarted | EvidenceError | None:
        if obstacle := self._progress.obstacle(job):
            return obstacle
        try:
            result = self._reuse_pass(job, later) or self._run_job(job, later)
        except EvidenceError as error:
            self._progress.note_no_pass(job)
            return None if stop_signal() else error  # Ctrl-C kills git too
        if result.receipt.result != Result.PASS:
            self._progress.note_no_pass(job)
        return result

    def _run_job(self, job: Job, later: Chain) -> JobResult:
        why = self._reasons.announce(self._repo, job) if self._reasons else None
        return self._worker.run(job, later)._replace(why=why)

    def _reuse_pass(self, job: Job, later: Chain) -> JobResult | None:
        """Put the outputs of a needed check's earlier pass in the copy, in place of a run."""
        repo = self._repo
        passes = passes_for_a_copy(repo, job, self._options)
        reused: list[JobResult] = []

        def write_outputs(root: str) -> Receipt | None:
            reused.extend(filter(None, [provide_outputs(repo, root, passes)]))
            return reused[0].receipt if reused else None

        if not (passes and self._worker.provide(job, write_outputs, later)):
            return None
        file_reused_receipts(repo, reused)
        self._reporter.skipped(reused[0])
        return reused[0]
