"""Git LFS: which files it keeps, and what its pre-push hook does."""

import os
from collections.abc import Iterable, Sequence

from git_evidence.git.command import Git, join_z, split_z
from git_evidence.git.repository import Repository


def filters_of(git: Git, paths: Iterable[str]) -> dict[str, str | None]:
    """The name of each file's filter, which is `lfs` for those."""
    words = split_z(git.run("check-attr", "-z", "--stdin", "filter", stdin=join_z(list(paths))))
    names = (None if name in ("unspecified", "unset") else name for name in words[2::3])
    return dict(zip(words[::3], names, strict=True))


def has_large_files(repo: Repository) -> bool:
    store = os.path.join(repo.common_dir, "lfs", "objects")
    return os.path.isdir(store) and bool(os.listdir(store)) and "filter.lfs.clean" in repo.config


def upload_large_files(arguments: Sequence[str], stdin: bytes) -> int:
    from git_evidence.system.programs import run_attached  # spares the hook `subprocess`

    return run_attached(["git", "lfs", "pre-push", *arguments], stdin)
