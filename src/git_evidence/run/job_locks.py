"""Keeps two commands from running one check on one subject at the same time.

A command locks its jobs before it prepares anything for them, and unlocks each once its receipt is
filed. It takes all of those locks or none, and holds none while it waits, so there is no deadlock.
The system releases the locks of a process that is killed.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from git_evidence.git.repository import Repository
from git_evidence.model.policy import json_digest
from git_evidence.model.refs import NOTES_REF
from git_evidence.model.verdict import failures_in
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, evidence_for_job
from git_evidence.store.journal import file_abandoned_journals
from git_evidence.store.local_records import created_locally
from git_evidence.store.named_locks import take_named_lock
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes
from git_evidence.system.lock_files import LockIsHeld
from git_evidence.system.process import RUN_ID_VARIABLE
from git_evidence.system.signals import LONGEST_WAIT_SECONDS, stop_signal

Unlock = Callable[[Job], None]


class JobLocks:
    """The locks of one command. Make it when the command starts; threads may share it.

    With `force`, the command runs its jobs whatever others do, but others still wait for it.
    """

    def __init__(self, repo: Repository, force: bool, note: Callable[[str], None]) -> None:
        self._notes_at_start = _notes_commit(repo)
        self._force = force
        self._note = note

    @contextmanager
    def hold(self, repo: Repository, jobs: Sequence[Job]) -> Iterator[Unlock]:
        """Lock one tree's jobs, once no other command runs any, and yield a way to unlock each.

        A stop signal ends the wait. A check that calls `run` itself never waits, since the command
        that started that check may hold the lock.
        """
        locks: dict[str | None, ExitStack] = {}
        named = sorted((job for job in jobs if job.check.name), key=_lock_name)
        waits = not self._force and RUN_ID_VARIABLE not in os.environ
        announced = set()
        try:
            while (
                busy := _lock_each(repo, named, locks, stop_at_busy=waits)
            ) and not stop_signal():
                _unlock_all(locks)
                job, process_id = busy
                if job.check.name not in announced and process_id != os.getpid():  # as with -j
                    announced.add(job.check.name)
                    holder = f" (process {process_id})" if process_id else ""
                    self._note(f"{job.check.name} is waiting for a run in progress{holder}")
                time.sleep(LONGEST_WAIT_SECONDS)
            yield lambda job: locks.pop(job.check.name, ExitStack()).close()
        finally:
            _unlock_all(locks)

    def has_news(self, repo: Repository) -> bool:
        """Return whether another command's result may have come since this one started."""
        file_abandoned_journals(repo)
        return not self._force and _notes_commit(repo) != self._notes_at_start

    def failure_meanwhile(
        self, repo: Repository, job: Job, options: RunOptions, needs_clean_copy: bool
    ) -> JobResult | None:
        """Return a failure of the job, here and since this command started, that stands for a run.

        One that was set aside stands only for a run that might be set aside too.
        """
        if not (job.check.name and self.has_news(repo)):
            return None
        evidence = evidence_for_job(repo, current_notes(repo), job)
        if not (evidence.verdict.refuses and (failures := failures_in(evidence.receipts))):
            return None
        known = evidence_for_job(repo, Notes(repo.objects, self._notes_at_start), job).receipts
        for failure in reversed(created_locally(repo, (f for f in failures if f not in known))):
            counts = options.chose_copy or not failure.is_set_aside
            is_same_run = (failure.check, failure.timeout) == (job.check.name, job.check.timeout)
            is_same_place = not failure.host.alias and (failure.clean_copy or not needs_clean_copy)
            if counts and is_same_run and is_same_place:
                return JobResult(job, failure, evidence)
        return None


def _notes_commit(repo: Repository) -> str | None:
    tip = repo.objects.read(NOTES_REF)
    return tip.id if tip else None


def _lock_name(job: Job) -> str:
    return json_digest([job.subject, job.check.definition, job.check.name])


def _lock_each(
    repo: Repository, jobs: Sequence[Job], locks: dict[str | None, ExitStack], stop_at_busy: bool
) -> tuple[Job, int | None] | None:
    """Add the jobs' locks to `locks`. Return the busy job that stopped this, and who runs it.

    A job whose lock cannot be made, as on a full disk, goes without. At worst it then runs twice.
    """
    for job in jobs:
        try:
            with suppress(OSError):
                locks[job.check.name] = take_named_lock(repo, _lock_name(job))
        except LockIsHeld as held:
            if stop_at_busy:
                return job, held.process_id
    return None


def _unlock_all(locks: dict[str | None, ExitStack]) -> None:
    while locks:
        locks.popitem()[1].close()
