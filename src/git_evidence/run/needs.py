"""Orders jobs after those that they need, and tells which may still start."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.gate.subjects import subject_of
from git_evidence.git.repository import Repository
from git_evidence.run.job import Job

JobKey = tuple[str | None, str, str | None]  # the commit's id, the tree's, and the check's name


class NotStarted(NamedTuple):
    job: Job
    need: str | None  # the needed check that did not pass; None if --fail-fast stopped the job
    need_is_outdated: bool = False  # whether that check did pass, but the tree changed since

    @property
    def why(self) -> str:
        if self.need is None:
            return "an earlier check did not pass, and nothing starts after that"
        if self.need_is_outdated:
            return f"it needs {self.need}, and the tree changed again after that ran"
        return f"it needs {self.need}, which did not pass"


def job_key(job: Job) -> JobKey:
    return job.target.commit.id if job.target.commit else None, job.target.tree, job.check.name


def needed_keys(job: Job) -> list[JobKey]:
    """Return the keys of the jobs that must pass before this one starts, in their order."""
    commit, tree, _ = job_key(job)
    return [(commit, tree, table.name) for table in job.check.needed_tables]


def needed_jobs(repo: Repository, job: Job) -> list[Job]:
    return [
        job._replace(check=check, subject=subject_of(repo, check, job.target.tree), is_implied=True)
        for check in job.check.needed
    ]


def with_needs(repo: Repository, jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs and all that they need: each once, and after its own needs."""
    requested = {job_key(job): job for job in jobs}
    ordered: dict[JobKey, Job] = {}
    for job in jobs:
        for one in (*needed_jobs(repo, job), job):
            ordered.setdefault(key := job_key(one), requested.get(key, one))
    return list(ordered.values())


def group_by_needs(ordered: Sequence[Job]) -> list[list[Job]]:
    """Split the result of `with_needs` into the smallest groups that need nothing of each other."""
    group_of: dict[JobKey, set[JobKey]] = {}
    for job in ordered:
        merged = {job_key(job)}.union(*(group_of[key] for key in needed_keys(job)))
        group_of |= dict.fromkeys(merged, merged)
    groups: dict[int, list[Job]] = {}
    for job in ordered:
        groups.setdefault(id(group_of[job_key(job)]), []).append(job)
    return list(groups.values())


class Progress:
    """Remembers which jobs did not pass, and holds back those that must not start after that."""

    def __init__(self, fail_fast: bool) -> None:
        self._fail_fast = fail_fast
        self._not_passed: set[JobKey] = set()

    def note_no_pass(self, job: Job) -> None:
        self._not_passed.add(job_key(job))

    def has_no_pass(self, job: Job) -> bool:
        return job_key(job) in self._not_passed

    def obstacle(self, job: Job) -> NotStarted | None:
        """Return why the job must not start, or None if it may."""
        for key in needed_keys(job):
            if key in self._not_passed:
                return NotStarted(job, need=key[2])
        return NotStarted(job, need=None) if self._fail_fast and self._not_passed else None
