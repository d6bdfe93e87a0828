"""The order in which checks run in the worktree, whose files may change between two of them."""

from collections.abc import Callable, Sequence

from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.run.job import Job
from git_evidence.run.job_runs import JobResult
from git_evidence.run.needs import NotStarted

Plan = Callable[[Check], Job]  # makes a check's job for the latest snapshot
MAX_PASSES_OF_A_NEED = 2  # a build that adds a file on each run must not be repeated for ever


class WorktreeQueue:
    """The jobs that are waiting, and the outcomes of the others."""

    def __init__(
        self, ordered: Sequence[Job], fail_fast: bool, on_result: Callable[[Job], None]
    ) -> None:
        self._on_result = on_result
        self._waiting = list(ordered)
        self._fail_fast = fail_fast
        self._subjects: dict[str | None, list[str]] = {}  # on which each check left its files
        self.results: list[JobResult] = []
        self.not_started: list[NotStarted] = []

    @property
    def is_empty(self) -> bool:
        return not self._waiting

    def add_result(self, result: JobResult, has_files: bool = True) -> None:
        """Add a job's result. `has_files` is False if it was skipped without a look at them."""
        self.results.append(result)
        self._on_result(result.job)
        if has_files:
            self._subjects.setdefault(result.job.check.name, []).append(result.job.subject)

    def take(self, plan: Plan, running: Sequence[Job]) -> Job | None:
        """Return the first job that may start beside those `running`, for the latest snapshot.

        The jobs that may never start are moved to `not_started`.
        """
        failed = [r.job.check.name for r in self.results if r.receipt.result != Result.PASS]
        unfinished = {job.check.name for job in running}
        for job in list(self._waiting):
            needs = [table.name for table in job.check.needed_tables]
            need = next((name for name in needs if name in failed), None)
            if need or (failed and self._fail_fast):
                self._waiting.remove(job)
                self.not_started.append(NotStarted(job, need))
            elif unfinished.isdisjoint(needs):
                self._waiting.remove(job)
                return plan(job.check)._replace(is_implied=job.is_implied)
            else:
                unfinished.add(job.check.name)
        return None

    def put_back_for_needs(self, job: Job, plan: Plan) -> bool:
        """Return whether the job cannot start, since a need has not passed on the job's own tree.

        That need is queued before the job, unless it has been repeated already.
        """
        outdated = []
        for need in map(plan, job.check.needed):
            subjects = self._subjects.get(need.check.name, [])
            if subjects[-1:] == [need.subject]:
                continue
            if len(subjects) >= MAX_PASSES_OF_A_NEED:
                self.not_started.append(NotStarted(job, need.check.name, need_is_outdated=True))
                return True
            outdated.append(need._replace(is_implied=True))
        if outdated:
            self._waiting[:0] = [*outdated, job]
        return bool(outdated)
