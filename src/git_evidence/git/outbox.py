"""Where `.git` is read-only, as in some agents' sandboxes, our objects and refs wait in a folder of
the worktree. That is the one place which both sides of a sandbox can reach, and which lasts.

The folder is never a git directory, so nothing in it is configuration or a hook.
"""

import os
from contextlib import suppress

from git_evidence.git.repository import Repository

OUTBOX = ".evidence-outbox"
MARK = "made-here"
WORTH_KEEPING = ("refs", "running", "turns")


def worktrees_with_outbox(repo: Repository) -> list[str]:
    """The roots of the repository's worktrees that have one."""
    has_others = os.path.isdir(os.path.join(repo.common_dir, "worktrees"))
    roots = repo.worktrees if has_others else []
    own = [repo.root] if repo.has_worktree else []
    return [root for root in {*own, *roots} if os.path.isdir(os.path.join(root, OUTBOX))]


def outbox_of(repo: Repository) -> str:
    return os.path.join(repo.root, OUTBOX)


def is_own_outbox(repo: Repository) -> bool:
    """What came with a commit or a patch is someone else's word, and a link could lead anywhere.
    Neither of those can bring an empty folder, so that is our mark.
    """
    folder = outbox_of(repo)
    is_marked = os.path.isdir(mark := os.path.join(folder, MARK)) and not os.listdir(mark)
    is_plain = not os.path.islink(folder) and _holds_only_files(folder)
    return is_marked and is_plain and not repo.git.text("ls-files", "--", OUTBOX)


def _holds_only_files(folder: str) -> bool:
    with suppress(FileNotFoundError), os.scandir(folder) as entries:  # others may be at work in it
        return all(
            _holds_only_files(entry.path)
            if entry.is_dir(follow_symlinks=False)
            else entry.is_file(follow_symlinks=False)
            for entry in entries
        )
    return True


def remove_outbox(folder: str) -> None:
    import shutil

    for name in ("refs", ""):  # without its refs, what is left of it means nothing
        shutil.rmtree(os.path.join(folder, name), ignore_errors=True)


def prepare_outbox(repo: Repository, folder: str) -> None:
    import shutil

    os.makedirs(os.path.join(folder, MARK), exist_ok=True)
    if not os.path.exists(ignore := os.path.join(folder, ".gitignore")):
        with open(ignore, "w", encoding="ascii") as file:
            file.write("*\n")
    if not os.path.exists(recent := os.path.join(folder, "recent")):
        with suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(repo.state_dir, "recent"), recent)


def is_empty_outbox(folder: str) -> bool:
    paths = (os.path.join(folder, name) for name in WORTH_KEEPING)
    return not any(os.path.isdir(path) and os.listdir(path) for path in paths)
