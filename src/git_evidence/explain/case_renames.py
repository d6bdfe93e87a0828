"""Hints for a check that ran after a rename that git overlooked, since only the case changed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping

from git_evidence.git.letter_case import ignores_case, renamed_by_case
from git_evidence.git.repository import FileChange, Repository
from git_evidence.git.tracked import is_tracked
from git_evidence.model.hints import Hint, ShellCommand, chain, command, git

MAX_FILES_MOVED_SINGLY = 8


def case_rename_hints(
    repo: Repository,
    changes: Iterable[FileChange],
    user_path: Callable[[str], str],
    run: ShellCommand,
) -> list[Hint]:
    """Return hints if the commit spells a name in another case than the disk and the tested tree.

    `changes` lead from the tested tree to the commit, and `user_path` spells a path for the user.
    Either spelling may be the right one: a checkout, too, can leave a folder's old name on disk.
    """
    if not (repo.has_worktree and ignores_case(repo)):
        return []
    only_committed = [change.path for change in changes if not change.old]
    # `git mv` needs a disk that answers to the old name, and that name in the index.
    files = {
        old: new
        for old, new in renamed_by_case(repo, only_committed).items()
        if os.path.lexists(f"{repo.root}/{old}")
    }
    if not (files and is_tracked(repo, next(iter(files)))):
        return []

    def operands(*paths: str) -> list[str]:
        return [f"./{path}" if path.startswith("-") else path for path in map(user_path, paths)]

    def git_mv(old: str, new: str) -> ShellCommand:
        if os.path.isdir(f"{repo.root}/{old}"):
            return _in_two_steps(git("mv"), *operands(old, new))
        # Git knows that the two names are one file only for ASCII, and only with this setting.
        is_known = old.isascii() and repo.flag("core.ignorecase", False)
        return git("mv", *([] if is_known else ["-f"]), *operands(old, new))

    parts = dict(_renamed_parts(files))
    moves = files if len(files) <= MAX_FILES_MOVED_SINGLY else parts
    in_git = chain(*(git_mv(old, new) for old, new in moves.items()), git("commit"))
    on_disk = (_in_two_steps(command("mv"), *operands(new, old)) for old, new in parts.items())
    return [
        Hint(in_git, "git has not seen a rename that changes only case"),
        Hint(chain(*on_disk, run), "or, if the commit has the right spelling"),
    ]


def _renamed_parts(files: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each renamed folder or file, a folder before its content: ("lib/A.py", "lib/a.py")."""
    for old_path, new_path in files.items():
        folder = ""
        for old, new in zip(old_path.split("/"), new_path.split("/"), strict=True):
            if old != new:
                yield folder + old, folder + new
            folder += f"{new}/"


def _in_two_steps(move: ShellCommand, old: str, new: str) -> ShellCommand:
    """Rename by way of a third name. A single step would move a folder into itself."""
    return chain(command(move, old, f"{new}.tmp"), command(move, f"{new}.tmp", new))
