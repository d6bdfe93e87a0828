"""Finds the commits that an unfinished git operation may still return to.

The operations are rebase, am, merge, cherry-pick, revert and bisect.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_evidence.git.command import GitError
from git_evidence.git.repository import Repository

# Each of these is a file under every ref format, and names a commit on each line.
COMMIT_LIST_FILES = (
    "rebase-merge/orig-head",
    "rebase-merge/onto",
    "rebase-merge/autostash",
    "rebase-apply/orig-head",
    "rebase-apply/onto",
    "rebase-apply/autostash",
    "rebase-apply/abort-safety",
    "sequencer/head",
    "BISECT_START",
    "MERGE_HEAD",
)
TODO_FILES = ("rebase-merge/git-rebase-todo", "sequencer/todo")
TODO_COMMIT = re.compile(rb"^[ \t]*\w+ +(?:-[Cc] +)?([0-9a-f]{4,64})\b", re.MULTILINE)
OPERATION_REFS = (b"MERGE_AUTOSTASH", b"CHERRY_PICK_HEAD", b"REVERT_HEAD")


def commits_of_unfinished_operations(repo: Repository) -> set[str]:
    """Return the commits that unfinished operations name, and their worktrees' HEADs."""
    ids: set[str] = set()
    for git_dir in worktree_git_dirs(repo):
        names = [*OPERATION_REFS, *_names_in_state_files(Path(git_dir))]
        if commits := _resolve_commits(repo, git_dir, names):
            ids.update(commits, _resolve_commits(repo, git_dir, [b"HEAD"]))
    return ids


def worktree_git_dirs(repo: Repository) -> list[str]:
    """Return the git directory of each worktree, the main one first."""
    linked_heads = Path(repo.common_dir, "worktrees").glob("*/HEAD")
    return [repo.common_dir, *(str(head.parent) for head in linked_heads)]


def _names_in_state_files(git_dir: Path) -> Iterator[bytes]:
    for name in COMMIT_LIST_FILES:
        yield from _read_or_empty(git_dir / name).split()
    for name in TODO_FILES:
        yield from TODO_COMMIT.findall(_read_or_empty(git_dir / name))
    if (git_dir / "rebase-apply/applying").exists():  # outside `git am`, ORIG_HEAD is a leftover
        yield b"ORIG_HEAD"


def _read_or_empty(path: Path) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return b""


def _resolve_commits(repo: Repository, git_dir: str, names: list[bytes]) -> list[str]:
    """Return the ids of those names that are commits in the worktree with this git directory."""
    git = repo.git.with_options(f"--git-dir={git_dir}")
    queries = b"".join(name + b"^{commit}\n" for name in names)
    with suppress(GitError):  # git cannot continue an operation in a worktree that it cannot open
        answers = git.text("cat-file", "--batch-check=%(objectname)", stdin=queries)
        return list(filter(repo.is_valid_id, answers.split("\n")))
    return []
