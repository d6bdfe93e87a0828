"""What an unfinished rebase, am, merge, cherry-pick, revert or bisect may yet come back to."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_evidence.git.command import GitError
from git_evidence.git.repository import Repository

# These are files with every ref format, and name a commit on each line.
LISTS = (
    *(f"rebase-{how}/{one}" for how in ("merge", "apply") for one in ("orig-head", "onto")),
    *("rebase-merge/autostash", "rebase-apply/autostash", "rebase-apply/abort-safety"),
    *("sequencer/head", "BISECT_START", "MERGE_HEAD"),
)
PLANS = ("rebase-merge/git-rebase-todo", "sequencer/todo")
STEP = re.compile(rb"^[ \t]*\w+ +(?:-[Cc] +)?([0-9a-f]{4,64})\b", re.MULTILINE)
REFS = (b"MERGE_AUTOSTASH", b"CHERRY_PICK_HEAD", b"REVERT_HEAD")


def commits_of_unfinished_operations(repo: Repository) -> set[str]:
    """In any worktree, with the HEAD of each that has some."""
    found: set[str] = set()
    for git_dir in git_dirs(repo):
        if commits := _commits(repo, git_dir, [*REFS, *_names(Path(git_dir))]):
            found.update(commits, _commits(repo, git_dir, [b"HEAD"]))
    return found


def git_dirs(repo: Repository) -> list[str]:
    """Of all worktrees."""
    linked = Path(repo.common_dir, "worktrees").glob("*/HEAD")
    return [repo.common_dir, *(str(head.parent) for head in linked)]


def _names(git_dir: Path) -> Iterator[bytes]:
    for name in LISTS:
        yield from _read(git_dir / name).split()
    for name in PLANS:
        yield from STEP.findall(_read(git_dir / name))
    if (git_dir / "rebase-apply/applying").exists():  # at other times, it is only a leftover
        yield b"ORIG_HEAD"


def _read(path: Path) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError):
        return path.read_bytes()
    return b""


def _commits(repo: Repository, git_dir: str, names: list[bytes]) -> list[str]:
    git = repo.git._replace(options=(f"--git-dir={git_dir}",))
    asked = b"".join(name + b"^{commit}\n" for name in names)
    with suppress(GitError):  # git itself has no use for a worktree that it cannot open
        answers = git.text("cat-file", "--batch-check=%(objectname)", stdin=asked)
        return list(filter(repo.is_valid_id, answers.split("\n")))
    return []
