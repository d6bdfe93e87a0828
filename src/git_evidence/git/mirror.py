"""Tells whether the pre-push hook runs under `git push --mirror`.

Such a push deletes the refs that only the remote has, and git does not list them for the hook.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.model.refs import Update


def is_mirror_push(repo: Repository, remote: str, updates: Iterable[Update]) -> bool:
    if repo.flag(f"remote.{remote}.mirror", False):
        return True
    for argv in _callers():
        if (name := os.path.basename(argv[0])) == "git-push" or (name == "git" and "push" in argv):
            return any(word.startswith("--m") and "--mirror".startswith(word) for word in argv)
    # Without /proc: little else pushes a tracking ref under its own name.
    return any(u.source == u.ref and u.ref.startswith("refs/remotes/") for u in updates)


def _callers() -> Iterator[list[str]]:
    """The command lines above ours. A hook manager may stand between us and git."""
    pid = os.getppid()
    with suppress(OSError):
        while pid:
            with open(f"/proc/{pid}/cmdline", "rb") as file:
                yield os.fsdecode(file.read()).split("\0")
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
