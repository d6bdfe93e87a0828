"""Remembers the remotes that had no notes when asked, so that no hint keeps leading there."""

import os
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of


def mark_empty(repo: Repository, remote: str) -> None:
    """Record that the remote had no notes. A failed write is ignored."""
    path = _marker(repo, remote)
    with suppress(OSError):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "xb"):
            repo.set_permissions(path)


def was_empty(repo: Repository, remote: str) -> bool:
    return os.path.exists(_marker(repo, remote))


def _marker(repo: Repository, remote: str) -> str:
    name = sha256_of(os.fsencode(remote))[:16]
    return os.path.join(repo.common_dir, "evidence", "empty-remotes", name)
