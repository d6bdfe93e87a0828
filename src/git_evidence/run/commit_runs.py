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
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.planning import Planner, RunRequest
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.step import JobResult, file_on_their_commits, look_up, skip
from git_evidence.store.pending import current_notes


class CommitRuns:
    def __init__(
        self, repo: Repository, request: RunRequest, options: RunOptions, reporter: Reporter
    ) -> None:
        self._repo = repo
        self._request = request
        self._options = options
        self._reporter = reporter
        self._notes = current_notes(repo)
        self._planner = Planner(repo, self._notes, request)

    def run_commit(self, commit: Commit) -> RunSummary:
        return self._run(self._jobs(commit), may_skip=not self._request.ad_hoc)

    def run_range(self, newest_first: Sequence[Commit]) -> RunSummary:
        """Oldest first. What has a clean pass is skipped, and that is how a range resumes."""
        jobs: list[Job] = []
        broken, unchecked = [], []
        for batch in in_batches(reversed(newest_first)):
            self._repo.objects.read_ahead(commit.tree for commit in batch)
            for commit in batch:
                try:
                    jobs += (own := list(self._planner.jobs_in_a_range(commit)))
                    unchecked += [] if own else [commit.id[:7]]
                except PolicyError as error:
                    broken.append((commit, error))
        tip = newest_first[0]
        if not broken and not (
            {job.check.name for job in jobs} >= set(self._request.names) and jobs
        ):
            self._jobs(tip)  # which says what the newest one lacks
        if unchecked:
            commits = f"{pluralize(len(unchecked), 'commit')} with no such check"
            self._reporter.warn(f"passing over {commits}: {join_truncated(unchecked)}")
        newest = Target(tip, tip.tree, Policy())
        outcome = self._run(jobs, may_skip=True) if jobs else RunSummary(newest, [])
        return outcome._replace(target=newest, not_run=[*broken, *outcome.not_run])

    def _jobs(self, commit: Commit) -> list[Job]:
        target = target_at(self._repo, commit)
        if not (target.policy.checks or self._request.ad_hoc):
            raise EvidenceError(
                f"{commit.id[:7]} has no {POLICY_FILE} that names a check",
                Hint(
                    run_command(commit=commit.id, options=["--", ShellCommand("<your command>")]),
                    "commit one, or",
                ),
            )
        return self._planner.jobs(target)

    def _skips(self, jobs: list[Job], may_skip: bool) -> Iterator[JobResult | None]:
        if not may_skip or self._request.force or self._options.host:
            yield from (None for _ in jobs)
            return
        repo, host_class = self._repo, self._options.host_class
        for batch in in_batches(jobs):
            commits = (job.target.commit.id for job in batch if job.target.commit)
            keys = {*commits, *(job.subject for job in batch)}
            self._notes.fanout.read_ahead(keys, repo.objects.read_ahead)
            yield from (skip(repo, self._notes, job, host_class, clean=True) for job in batch)

    def _run(self, jobs: list[Job], may_skip: bool) -> RunSummary:
        """Once for each distinct subject; the other jobs of that subject share its receipt."""
        skipped = list(self._skips(jobs, may_skip))
        first: dict[tuple[str, ...], Job] = {}
        for job, step in zip(jobs, skipped, strict=True):
            if step:
                self._reporter.skipped(step)
            else:
                first.setdefault(_identity(job), job)
        file_on_their_commits(self._repo, [step for step in skipped if step])
        if not first:
            return RunSummary(jobs[-1].target, [step for step in skipped if step])
        from git_evidence.run.copies import run_in_copies

        ran = run_in_copies(
            self._repo,
            [*first.values()],
            self._request.at_once,
            self._options,
            self._reporter,
        )
        done, notes = {_identity(step.job): step for step in ran.results}, current_notes(self._repo)
        steps, sharing = [], []
        for job, step in zip(jobs, skipped, strict=True):
            if not step and (step := done.get(_identity(job))) and step.job is not job:
                sharing.append(
                    step := JobResult(job, step.receipt, look_up(self._repo, notes, job))
                )
            steps += [step] if step else []
        file_on_their_commits(self._repo, sharing)
        return ran._replace(results=steps)


def _identity(job: Job) -> tuple[str, ...]:
    return job.subject, job.check.definition, job.check.name or ""
