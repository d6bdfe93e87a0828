"""Runs jobs on several threads, until all are done or a stop signal arrives."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.run.job import Job
from git_evidence.run.job_runs import JobResult
from git_evidence.system.signals import LONGEST_WAIT_SECONDS, catch_stop_signals, stop_signal

Worker = Callable[[Job], JobResult]


def run_in_parallel(
    repo: Repository,
    jobs: Sequence[Job],
    at_once: int,
    open_worker: Callable[[Repository], AbstractContextManager[Worker]],
) -> list[JobResult | EvidenceError | None]:
    """Return, for each job, its result, its error, or None if a signal kept it from running.

    Each thread calls `open_worker` once, with a handle of its own on the repository.
    """
    outcomes: list[JobResult | EvidenceError | None] = [None] * len(jobs)
    queue = enumerate(jobs)  # shared: each job goes to the first thread that asks
    has_crashed = threading.Event()

    def run_queued_jobs() -> None:
        with repo.reopen() as thread_repo, open_worker(thread_repo) as worker:
            for index, job in queue:
                if stop_signal() or has_crashed.is_set():
                    return
                try:
                    outcomes[index] = worker(job)
                except EvidenceError as error:
                    outcomes[index] = None if stop_signal() else error  # Ctrl-C kills git too

    with catch_stop_signals(), ThreadPoolExecutor(at_once) as threads:
        running = {threads.submit(run_queued_jobs) for _ in jobs[:at_once]}
        while running:
            finished, running = wait(running, LONGEST_WAIT_SECONDS)
            for future in finished:
                if (exception := future.exception()) and not stop_signal():
                    has_crashed.set()
                    raise exception
    return outcomes
