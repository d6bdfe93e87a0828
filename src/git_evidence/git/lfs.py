"""Finds the files that Git LFS stores, and runs its pre-push step."""

import os
from collections.abc import Iterable, Sequence

from git_evidence.git.command import Git, join_z, split_z
from git_evidence.git.repository import Repository


def filters_of(git: Git, paths: Iterable[str]) -> dict[str, str | None]:
    """Map each path to the name of its filter, such as `lfs`, or to None if it has no filter."""
    fields = split_z(git.run("check-attr", "-z", "--stdin", "filter", stdin=join_z(paths)))
    names = (None if name in ("unspecified", "unset") else name for name in fields[2::3])
    return dict(zip(fields[::3], names, strict=True))


def has_large_files(repo: Repository) -> bool:
    """Return whether Git LFS is set up here and stores at least one file."""
    store = os.path.join(repo.common_dir, "lfs", "objects")
    return os.path.isdir(store) and bool(os.listdir(store)) and "filter.lfs.clean" in repo.config


def upload_large_files(arguments: Sequence[str], stdin: bytes) -> int:
    """Do what the pre-push hook of Git LFS does, and return its exit code."""
    from git_evidence.system.programs import run_attached  # spares the hook `subprocess`

    return run_attached(["git", "lfs", "pre-push", *arguments], stdin)
