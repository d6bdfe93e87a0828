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
from git_evidence.model.records import Receipt
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_locks import JobLocks
from git_evidence.run.job_runs import (
    JobResult,
    accepted_passes,
    evidence_for_jobs,
    file_reused_receipts,
)
from git_evidence.run.needed_outputs import passes_for_a_copy
from git_evidence.run.needs import JobKey, NotStarted, job_key, needed_keys, with_needs
from git_evidence.run.plan_text import planned_reuse
from git_evidence.run.planning import Planner, RunRequest, staged_target
from git_evidence.run.reasons import RunReasons
from git_evidence.run.reporter import PlannedJob, Reporter, RunSummary
from git_evidence.run.skipping import SameTools
from git_evidence.store.pending import current_notes
from git_evidence.system.signals import stop_signal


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
        self._reasons = RunReasons(request, options, reporter)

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
            found = evidence_for_jobs(repo, self._notes, batch)
            for job, evidence in zip(batch, found, strict=True):
                passes = accepted_passes(repo, evidence, job, host_class, needs_clean_copy=True)
                yield next((p for p in passes if has_same_tools(job.check, p.receipt)), None)

    def _run(self, jobs: list[Job], may_skip: bool) -> RunSummary:
        """Run each check once for each distinct subject. The other jobs share that receipt.

        Those for which it turns out not to count, by what the run read, are run afterwards. A job
        that another one needs is left to `run_in_copies`, since its files must be there.
        """
        self._reasons.names_commits = len({job.target.commit for job in jobs}) > 1
        passes: dict[JobKey, JobResult] = {}
        if may_skip and not (self._request.force or self._options.host):
            passes = {job_key(p.job): p for p in self._earlier_passes(jobs) if p}
        unproven = [job for job in jobs if job_key(job) not in passes]
        to_run, waiting = _schedule(unproven, by_tree=False)
        needed = {key for job in to_run for key in needed_keys(job)}
        skipped = {key: passed for key, passed in passes.items() if key not in needed}
        keys = dict.fromkeys(key for job in jobs for key in (*needed_keys(job), job_key(job)))
        places = {key: place for place, key in enumerate(keys)}
        if self._request.dry_run:
            planned = [*map(planned_reuse, skipped.values()), *self._plan_runs(to_run, waiting)]
            planned.sort(key=lambda entry: places[job_key(entry.job)])
            return RunSummary(jobs[-1].target, [], planned=planned)

        for earlier_pass in skipped.values():
            self._reporter.skipped(earlier_pass)
        file_reused_receipts(self._repo, [*skipped.values()])
        summary = RunSummary(jobs[-1].target, [*skipped.values()])
        while to_run:
            ran = self._run_in_copies(to_run)
            shared, uncovered = self._share(ran, waiting)
            summary = summary.followed_by(ran).followed_by(shared)
            if stop_signal() or (self._request.fail_fast and not summary.passed):
                stopped = [] if stop_signal() else [NotStarted(job, None) for job in uncovered]
                is_complete = len(stopped) == len(uncovered)
                summary = summary.followed_by(RunSummary(ran.target, [], (), is_complete, stopped))
                break
            to_run, waiting = _schedule(uncovered, by_tree=True)
        results = sorted(summary.results, key=lambda result: places[job_key(result.job)])
        return summary._replace(target=jobs[-1].target, results=results)

    def _run_in_copies(self, jobs: list[Job]) -> RunSummary:
        request = self._request
        return run_in_copies(
            self._repo,
            jobs,
            request.at_once,
            self._options,
            self._reporter,
            request.fail_fast,
            self._locks,
            self._reasons,
        )

    def _plan_runs(self, to_run: Sequence[Job], waiting: Sequence[Job]) -> Iterator[PlannedJob]:
        for job in with_needs(self._repo, to_run):
            if passes := passes_for_a_copy(self._repo, job, self._options):
                yield planned_reuse(passes[0])
            else:
                yield PlannedJob(job, True, self._reasons.why(self._repo, job))
        for job in waiting:
            unless = ", unless that reads something that differs" if job.check.is_narrowed else ""
            yield PlannedJob(job, False, f"it shares the run of an earlier commit{unless}")

    def _share(self, summary: RunSummary, jobs: Sequence[Job]) -> tuple[RunSummary, list[Job]]:
        """Give each of these jobs the outcome of the summary's jobs on the same subject.

        Also returns the jobs for which no such outcome counts.
        """
        finished: dict[tuple[str, ...], list[Receipt]] = {}
        for result in summary.results:
            finished.setdefault(_sharing_key(result.job), []).append(result.receipt)
        held_back = {_sharing_key(entry.job): entry for entry in summary.not_started}
        results, not_started, uncovered = [], [], []
        found = evidence_for_jobs(self._repo, current_notes(self._repo), jobs)
        for job, evidence in zip(jobs, found, strict=True):
            receipts, entry = finished.get(_sharing_key(job), []), held_back.get(_sharing_key(job))
            if receipt := next((r for r in receipts if r not in evidence.out_of_scope), None):
                results.append(JobResult(job, receipt, evidence))
            elif entry and (entry.job.target.tree == job.target.tree or not entry.need):
                not_started.append(entry._replace(job=job))
            elif receipts or entry:
                uncovered.append(job)
        file_reused_receipts(self._repo, results)
        return RunSummary(summary.target, results, not_started=not_started), uncovered


def _schedule(jobs: Sequence[Job], by_tree: bool) -> tuple[list[Job], list[Job]]:
    """Return the jobs to run now, and those that wait to share their receipts.

    Of the jobs that could share a receipt, or with `by_tree` certainly do, the first one runs.
    A job that runs anyway, because one of those needs it, does not wait.
    """
    first: dict[tuple[str, ...], Job] = {}
    for job in jobs:
        first.setdefault((*_sharing_key(job), job.target.tree if by_tree else ""), job)
    scheduled = {key for job in first.values() for key in (*needed_keys(job), job_key(job))}
    return list(first.values()), [job for job in jobs if job_key(job) not in scheduled]


def _sharing_key(job: Job) -> tuple[str, ...]:
    """Return a key that is equal for jobs that may share one receipt."""
    return job.subject, job.check.definition, job.check.name or ""
