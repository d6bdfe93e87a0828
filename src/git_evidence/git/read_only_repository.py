"""Opens a repository whose `.git` may be read-only."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from git_evidence.git.repository import Repository


@contextmanager
def open_repository(
    cwd: str | None = None, while_git_starts: Callable[[], object] = lambda: None
) -> Iterator[Repository]:
    """Open the repository, as an `OutboxRepository` if its `.git` is read-only.

    Use this for a command that must work, or must see the evidence, inside a sandbox.
    """
    with Repository(cwd, None, while_git_starts) as repo:
        if not (repo.has_worktree and is_read_only(repo) and os.access(repo.root, os.W_OK)):
            yield repo
            return
        from git_evidence.git.outbox_repository import open_with_outbox  # spares the usual push

        with open_with_outbox(repo) as outbox_repo:
            yield outbox_repo


def is_read_only(repo: Repository) -> bool:
    return not all(os.access(path, os.W_OK) for path in (repo.common_dir, *repo.object_folders))
