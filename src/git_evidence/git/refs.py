"""Moves a ref that other processes move too."""

import os
import time
from collections.abc import Callable

from git_evidence.git.command import GitError
from git_evidence.git.objects import Object
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError

PATIENCE = 5.0  # seconds to wait for a lock while nobody moves the ref


def advance(repo: Repository, ref: str, successor: Callable[[Object | None], str | None]) -> None:
    """Sets `ref` to the successor of its target, by compare-and-swap. None means no change."""
    blocked_at: object = ...
    give_up = pause = 0.0
    while True:
        old = repo.objects.read(ref)
        new = successor(old)
        if new is None:
            return
        try:
            repo.move_ref(ref, new, old)
            return
        except GitError as error:
            if old != blocked_at:
                blocked_at, give_up = old, time.monotonic() + PATIENCE
            elif time.monotonic() > give_up:
                raise EvidenceError(error.message, _way_out(repo, ref)) from None
        pause = min(2 * pause + 0.01, 0.5)
        time.sleep(pause * os.urandom(1)[0] / 255)


def _way_out(repo: Repository, ref: str) -> str | None:
    from shlex import quote

    for name in (ref, "reftable/tables.list"):
        if os.path.exists(lock := os.path.join(repo.common_dir, f"{name}.lock")):
            return f"if no other git is running: rm {quote(lock)}"
    return None
