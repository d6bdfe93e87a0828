"""Finds the untracked files that are too large to be copied into `.git` without being asked."""

import os
from collections.abc import Iterable
from contextlib import suppress

from git_evidence.git.excludes import command_to_ignore, ignore_rules
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import MIB
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import join_truncated

MAX_UNTRACKED_MIB = 50


def large_files(repo: Repository, paths: Iterable[str]) -> list[str]:
    """Return those of the worktree's files that are over the limit."""
    large = []
    for path in paths:
        with suppress(OSError):
            if os.lstat(f"{repo.root}/{path}").st_size > MAX_UNTRACKED_MIB * MIB:
                large.append(path)
    return large


def large_files_error(repo: Repository, paths: list[str]) -> EvidenceError:
    names = join_truncated([os.path.relpath(f"{repo.root}/{path}") for path in paths])
    return EvidenceError(
        f"a snapshot does not store an untracked file of over {MAX_UNTRACKED_MIB} MiB: {names}",
        Hint(
            command_to_ignore(repo, ignore_rules(paths)),
            "`git add` what belongs in a commit, and ignore the rest",
        ),
    )
