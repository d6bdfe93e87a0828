"""Runs the checks of a commit, or of each commit of a range, in clean copies."""

from collections.abc import Iterator, Sequence

from git_evidence.gate.subjects import Target, target_at
from git_evidence.git.objects import Commit
from git_evidence.git.plumbing import in_batches
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, run_command
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import (
    JobResult,
    accepted_passes,
    evidence_for_job,
    file_reused_receipts,
)
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.skipping import SameTools
from git_evidence.store.pending import current_notes


class CommitRuns:
    """Carries out `run --commit` and `run --range`."""

    def __init__(
        self, repo: Repository, request: RunRequest, options: RunOptions, reporter: Reporter
    ) -> None:
        self._repo = repo
        self._request = request
        self._options = options
        self._reporter = reporter
        self._notes = current_notes(repo)
        self._planner = Planner(repo, request)

    def run_commits(self, commits: Sequence[Commit]) -> RunSummary:
        """Run the checks of these commits in order. Nothing runs if one of them lacks a check."""
        jobs = [job for commit in commits for job in self._plan_commit(commit)]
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
        unknown_names = set(self._request.names) - {job.check.name for job in jobs}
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
        """Run each check once for each distinct subject. The other jobs share that receipt."""
        passes: list[JobResult | None] = [None] * len(jobs)
        if may_skip and not (self._request.force or self._options.host):
            passes = list(self._earlier_passes(jobs))
        distinct: dict[tuple[str, ...], Job] = {}
        for job, earlier_pass in zip(jobs, passes, strict=True):
            if earlier_pass:
                self._reporter.skipped(earlier_pass)
            else:
                distinct.setdefault(_sharing_key(job), job)
        skipped = list(filter(None, passes))
        file_reused_receipts(self._repo, skipped)
        if not distinct:
            return RunSummary(jobs[-1].target, skipped)

        summary = run_in_copies(
            self._repo, [*distinct.values()], self._request.at_once, self._options, self._reporter
        )
        finished = {_sharing_key(result.job): result for result in summary.results}
        notes = current_notes(self._repo)
        results, shared = [], []
        for job, earlier_pass in zip(jobs, passes, strict=True):
            if earlier_pass:
                results.append(earlier_pass)
            elif result := finished.get(_sharing_key(job)):
                if result.job is not job:
                    evidence = evidence_for_job(self._repo, notes, job)
                    result = JobResult(job, result.receipt, evidence)
                    shared.append(result)
                results.append(result)
        file_reused_receipts(self._repo, shared)
        return summary._replace(results=results)


def _sharing_key(job: Job) -> tuple[str, ...]:
    """Return a key that is equal for jobs that can share one receipt."""
    return job.subject, job.check.definition, job.check.name or ""
