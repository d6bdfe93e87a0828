"""Locks that the commands of one repository take by name."""

import os
from contextlib import ExitStack

from git_evidence.git.repository import Repository
from git_evidence.system.lock_files import take_lock_file


def take_named_lock(repo: Repository, name: str) -> ExitStack:
    """Take the lock without waiting, or raise `LockIsHeld`. Closing the result releases it."""
    folder = os.path.join(repo.state_dir, "locks")
    if os.path.isdir(repo.common_dir):  # or this would make folders where the repository was
        os.makedirs(folder, exist_ok=True)
    return take_lock_file(os.path.join(folder, name), repo.set_permissions)
