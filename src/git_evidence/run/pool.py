"""Works through a list of tasks on several threads, until all are done or a stop signal arrives."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.system.signals import LONGEST_WAIT_SECONDS, catch_stop_signals, stop_signal

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def run_in_parallel(
    repo: Repository,
    tasks: Sequence[Task],
    at_once: int,
    open_worker: Callable[[Repository], AbstractContextManager[Callable[[Task], Outcome]]],
) -> list[Outcome | EvidenceError | None]:
    """Return, for each task, its outcome, its error, or None if a signal kept it from running.

    Each thread calls `open_worker` once, with a handle on the repository that no other uses.
    """
    outcomes: list[Outcome | EvidenceError | None] = [None] * len(tasks)
    queue = enumerate(tasks)  # shared: each task goes to the first thread that asks
    has_crashed = threading.Event()

    def run_queued_tasks() -> None:
        handle = nullcontext(repo) if 1 in (at_once, len(tasks)) else repo.reopen()
        with handle as thread_repo, open_worker(thread_repo) as worker:
            for index, task in queue:
                if stop_signal() or has_crashed.is_set():
                    return
                try:
                    outcomes[index] = worker(task)
                except EvidenceError as error:
                    outcomes[index] = None if stop_signal() else error  # Ctrl-C kills git too

    with catch_stop_signals(), ThreadPoolExecutor(at_once) as threads:
        running = {threads.submit(run_queued_tasks) for _ in tasks[:at_once]}
        while running:
            finished, running = wait(running, LONGEST_WAIT_SECONDS)
            for future in finished:
                if (exception := future.exception()) and not stop_signal():
                    has_crashed.set()
                    raise exception
    return outcomes
