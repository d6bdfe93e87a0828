"""Does jobs side by side, until they are done or a signal comes."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.run.job import Job
from git_evidence.run.step import JobResult
from git_evidence.system.signals import catch_stop_signals, stop_signal

Worker = Callable[[Job], JobResult]


def run_in_parallel(
    repo: Repository,
    jobs: Sequence[Job],
    at_once: int,
    hire: Callable[[Repository], AbstractContextManager[Worker]],
) -> list[JobResult | EvidenceError | None]:
    """What became of each job. Each worker reads the repository through a handle of its own."""
    results: list[JobResult | EvidenceError | None] = [None] * len(jobs)
    waiting = enumerate(jobs)  # shared: each job goes to whoever asks first
    broken = threading.Event()

    def work() -> None:
        with repo.reopen() as own, hire(own) as worker:
            for number, job in waiting:
                if stop_signal() or broken.is_set():
                    return
                try:
                    results[number] = worker(job)
                except EvidenceError as error:
                    results[number] = None if stop_signal() else error  # Ctrl-C kills git too

    with catch_stop_signals(), ThreadPoolExecutor(at_once) as threads:
        for done in as_completed([threads.submit(work) for _ in jobs[:at_once]]):
            if (fault := done.exception()) and not stop_signal():
                broken.set()
                raise fault
    return results
