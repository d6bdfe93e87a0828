"""Reads the reflog of each worktree's HEAD, which tells what was committed there and when."""

import os
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of

LOG_OPTIONS = ("--walk-reflogs", "--date=unix", "--no-show-signature", "--encoding=UTF-8")
FORMAT = "--format=%H%x00%gd%x00%gs%x00%at %s"


class HeadMove(NamedTuple):
    """An entry in the reflog of a worktree's HEAD."""

    id: str  # a hash of the entry, which reveals nothing and survives the expiry of others
    commit: str  # where HEAD was afterwards
    action: str  # such as "commit (amend)" or "rebase (pick)"
    change: str  # the commit's author time and title, which a rebase or a cherry-pick keeps


def last_head_move(repo: Repository) -> str | None:
    """Return the id of this worktree's newest entry, or None if it has no reflog."""
    return next((move.id for move in _head_moves(repo, repo.git_dir, "-1")), None)


def first_head(repo: Repository) -> str | None:
    """Return the commit of this worktree's oldest entry, or None if it has no reflog."""
    return next((move.commit for move in reversed(_head_moves(repo, repo.git_dir))), None)


def head_moves_by_worktree(repo: Repository) -> list[list[HeadMove]]:
    """Return each worktree's entries, oldest first."""
    from git_evidence.git.unfinished import worktree_git_dirs  # spares an agent's hook `pathlib`

    return [_head_moves(repo, git_dir)[::-1] for git_dir in worktree_git_dirs(repo)]


def _head_moves(repo: Repository, git_dir: str, *options: str) -> list[HeadMove]:
    git = repo.git.with_options(f"--git-dir={git_dir}")
    listing = git.text_or_none("log", *LOG_OPTIONS, FORMAT, *options, "HEAD", "--") or ""
    worktree, moves = os.path.relpath(git_dir, repo.common_dir), []
    for line in filter(None, listing.split("\n")):
        commit, time, message, change = line.split("\0", 3)
        digest = sha256_of(ascii((worktree, commit, time, message)).encode())
        moves.append(HeadMove(digest[:16], commit, message.partition(":")[0], change))
    return moves
