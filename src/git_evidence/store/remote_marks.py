"""Remembers what was learned about a remote, as empty files in `.git/evidence`."""

import os
import time
from contextlib import suppress
from typing import Literal

from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of

#: The name of the folder that holds such marks.
Mark = Literal["empty-remotes", "remotes-with-commit-rules"]
HAD_NO_NOTES: Mark = "empty-remotes"  # so that no hint keeps leading there
HAS_COMMIT_RULES: Mark = "remotes-with-commit-rules"


def set_mark(repo: Repository, remote: str, mark: Mark) -> None:
    """Mark the remote. A failed write is ignored."""
    path = _path(repo, remote, mark)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "wb"):
            repo.set_permissions(path)


def has_mark(repo: Repository, remote: str, mark: Mark, max_age: float = float("inf")) -> bool:
    """Return whether the remote was marked in the last `max_age` seconds."""
    with suppress(OSError):
        return time.time() - os.path.getmtime(_path(repo, remote, mark)) < max_age
    return False


def _path(repo: Repository, remote: str, mark: Mark) -> str:
    name = sha256_of(os.fsencode(remote))[:16]
    return os.path.join(repo.common_dir, "evidence", mark, name)
