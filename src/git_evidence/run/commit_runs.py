"""Runs the checks of commits, or of the index, in clean copies."""

from collections.abc import Iterator, Sequence

from git_evidence.gate.subjects import Target, target_at
from git_evidence.git.objects import Commit
from git_evidence.git.plumbing import in_batches
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, run_command
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import POLICY_FILE, Policy, checks_by_name
from git_evidence.model.policy_file import PolicyError
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_locks import JobLocks
from git_evidence.run.job_runs import (
    JobResult,
    accepted_passes,
    evidence_for_job,
    file_reused_receipts,
)
from git_evidence.run.needs import JobKey, job_key, needed_keys
from git_evidence.run.planning import Planner, RunRequest, staged_target
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.skipping import SameTools
from git_evidence.store.pending import current_notes


class CommitRuns:
    """Carries out `run --commit`, `--range` and `--staged`, and the runs of `push` and `watch`."""

    def __init__(
        self, repo: Repository, request: RunRequest, options: RunOptions, reporter: Reporter
    ) -> None:
        self._repo = repo
        self._request = request
        self._options = options
        self._reporter = reporter
        self._notes = current_notes(repo)
        self._planner = Planner(repo, request)
        self._locks = JobLocks(repo, request.force, reporter.note)

    def run_commits(self, commits: Sequence[Commit]) -> RunSummary:
        """Run the checks of these commits in order. Nothing runs if one of them lacks a check."""
        return self.run_jobs([job for commit in commits for job in self._plan_commit(commit)])

    def run_staged(self) -> RunSummary:
        """Run the checks on the tree that the index holds."""
        return self.run_jobs(self._planner.jobs(staged_target(self._repo)))

    def run_jobs(self, jobs: list[Job]) -> RunSummary:
        """Run the jobs, on any trees, except those that have passed in a copy."""
        return self._run(jobs, may_skip=not self._request.ad_hoc)

    def run_range(self, newest_first: Sequence[Commit]) -> RunSummary:
        """Run the checks of each commit, oldest first.

        A job that has passed in a clean copy is skipped, so an interrupted range resumes.
        """
        jobs: list[Job] = []
        policy_errors, without_checks = [], []
        for batch in in_batches(reversed(newest_first)):
            self._repo.objects.read_ahead(commit.tree for commit in batch)
            for commit in batch:
                try:
                    commit_jobs = list(self._planner.jobs_in_a_range(commit))
                except PolicyError as error:
                    policy_errors.append((commit, error))
                    continue
                jobs += commit_jobs
                if not commit_jobs:
                    without_checks.append(commit.id[:7])
        tip = newest_first[0]
        unknown_names = set(self._request.names) - set(checks_by_name(job.check for job in jobs))
        if (unknown_names or not jobs) and not policy_errors:
            self._plan_commit(tip)  # raises an error that says what the newest commit lacks
        if without_checks:
            commits = f"{pluralize(len(without_checks), 'commit')} with no such check"
            self._reporter.warn(f"passing over {commits}: {join_truncated(without_checks)}")
        newest = Target(tip, tip.tree, Policy())
        summary = self._run(jobs, may_skip=True) if jobs else RunSummary(newest, [])
        return summary._replace(target=newest, not_run=[*policy_errors, *summary.not_run])

    def _plan_commit(self, commit: Commit) -> list[Job]:
        target = target_at(self._repo, commit)
        if not (target.policy.checks or self._request.ad_hoc):
            ad_hoc = run_command(commit=commit.id, options=["--", ShellCommand("<your command>")])
            raise EvidenceError(
                f"{commit.id[:7]} has no {POLICY_FILE} that names a check",
                Hint(ad_hoc, "commit one, or"),
            )
        return self._planner.jobs(target)

    def _earlier_passes(self, jobs: list[Job]) -> Iterator[JobResult | None]:
        """Yield, for each job, the pass that lets it be skipped, or None if it must run."""
        repo, host_class = self._repo, self._options.host_class
        has_same_tools = SameTools(repo)
        for batch in in_batches(jobs):
            commits = (job.target.commit.id for job in batch if job.target.commit)
            keys = {*commits, *(job.subject for job in batch)}
            self._notes.fanout.read_ahead(keys, repo.objects.read_ahead)
            for job in batch:
                passes = accepted_passes(repo, self._notes, job, host_class, needs_clean_copy=True)
                yield next((p for p in passes if has_same_tools(job.check, p.receipt)), None)

    def _run(self, jobs: list[Job], may_skip: bool) -> RunSummary:
        """Run each check once for each distinct subject. The other jobs share that receipt.

        A job that another one needs is left to `run_in_copies`, since its files must be there.
        """
        passes: dict[JobKey, JobResult] = {}
        if may_skip and not (self._request.force or self._options.host):
            passes = {job_key(p.job): p for p in self._earlier_passes(jobs) if p}
        distinct: dict[tuple[str, ...], Job] = {}
        for job in jobs:
            if job_key(job) not in passes:
                distinct.setdefault(_sharing_key(job), job)
        needed = {key for job in distinct.values() for key in needed_keys(job)}
        skipped = {key: passed for key, passed in passes.items() if key not in needed}
        for earlier_pass in skipped.values():
            self._reporter.skipped(earlier_pass)
        file_reused_receipts(self._repo, [*skipped.values()])
        if not distinct:
            return RunSummary(jobs[-1].target, [*skipped.values()])

        request, to_run = self._request, [*distinct.values()]
        summary = run_in_copies(
            self._repo,
            to_run,
            request.at_once,
            self._options,
            self._reporter,
            request.fail_fast,
            self._locks,
        )
        scheduled = needed.union(map(job_key, to_run), skipped)
        shared = self._share(summary, [job for job in jobs if job_key(job) not in scheduled])
        keys = dict.fromkeys(key for job in jobs for key in (*needed_keys(job), job_key(job)))
        places = {key: place for place, key in enumerate(keys)}
        results = [*skipped.values(), *summary.results, *shared.results]
        return summary._replace(
            results=sorted(results, key=lambda result: places[job_key(result.job)]),
            not_started=[*summary.not_started, *shared.not_started],
        )

    def _share(self, summary: RunSummary, jobs: Sequence[Job]) -> RunSummary:
        """Give each of these jobs the outcome of the summary's job on the same subject."""
        finished = {_sharing_key(result.job): result.receipt for result in summary.results}
        held_back = {_sharing_key(entry.job): entry for entry in summary.not_started}
        notes = current_notes(self._repo)
        results, not_started = [], []
        for job in jobs:
            if receipt := finished.get(_sharing_key(job)):
                results.append(JobResult(job, receipt, evidence_for_job(self._repo, notes, job)))
            elif entry := held_back.get(_sharing_key(job)):
                not_started.append(entry._replace(job=job))
        file_reused_receipts(self._repo, results)
        return RunSummary(summary.target, results, not_started=not_started)


def _sharing_key(job: Job) -> tuple[str, ...]:
    """Return a key that is equal for jobs that can share one receipt."""
    return job.subject, job.check.definition, job.check.name or ""
