"""The outbox: a folder of the worktree that takes new objects and refs while `.git` is read-only.

Some agents' sandboxes make `.git` read-only. The worktree is the one lasting place that both sides
of a sandbox can reach. The outbox is never a git directory, so nothing in it is configuration or a
hook. See `outbox_repository.py` for writing to it, and `store/outbox_filing.py` for emptying it.
"""

import os
from contextlib import suppress

from git_evidence.git.repository import Repository

OUTBOX = ".evidence-outbox"
MARKER_FOLDER = "made-here"
CONTENT_FOLDERS = ("refs", "running", "turns")  # an outbox with nothing in these can be removed


def worktrees_with_outbox(repo: Repository) -> list[str]:
    """Return the roots of the repository's worktrees that have an outbox."""
    has_linked_worktrees = os.path.isdir(os.path.join(repo.common_dir, "worktrees"))
    listed = repo.worktrees if has_linked_worktrees else []
    current = [repo.root] if repo.has_worktree else []
    return [root for root in {*current, *listed} if os.path.isdir(os.path.join(root, OUTBOX))]


def outbox_of(repo: Repository) -> str:
    return os.path.join(repo.root, OUTBOX)


def is_own_outbox(repo: Repository) -> bool:
    """Return whether the outbox was made by git-evidence here, and holds no link.

    An outbox that came with a commit or a patch holds someone else's claims, and a link could lead
    anywhere. Neither a commit nor a patch can bring an empty folder, so the marker is one.
    """
    folder = outbox_of(repo)
    marker = os.path.join(folder, MARKER_FOLDER)
    is_marked = os.path.isdir(marker) and not os.listdir(marker)
    is_plain = not os.path.islink(folder) and _holds_only_regular_files(folder)
    return is_marked and is_plain and not repo.git.text("ls-files", "--", OUTBOX)


def _holds_only_regular_files(folder: str) -> bool:
    # Another process may remove a folder during the walk.
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        return all(
            _holds_only_regular_files(entry.path)
            if entry.is_dir(follow_symlinks=False)
            else entry.is_file(follow_symlinks=False)
            for entry in entries
        )
    return True


def remove_outbox(folder: str) -> None:
    import shutil  # not at the top, to spare the hooks its import

    # The refs go first: if this is interrupted, what is left without them means nothing.
    shutil.rmtree(os.path.join(folder, "refs"), ignore_errors=True)
    shutil.rmtree(os.path.join(folder, ""), ignore_errors=True)


def prepare_outbox(repo: Repository, folder: str) -> None:
    """Create whatever the outbox lacks: its marker, its .gitignore, the list of local records."""
    import shutil  # not at the top, to spare the hooks its import

    os.makedirs(os.path.join(folder, MARKER_FOLDER), exist_ok=True)
    if not os.path.exists(gitignore := os.path.join(folder, ".gitignore")):
        with open(gitignore, "w", encoding="ascii") as file:
            file.write("*\n")
    if not os.path.exists(recent := os.path.join(folder, "recent")):
        with suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(repo.state_dir, "recent"), recent)


def is_empty_outbox(folder: str) -> bool:
    paths = (os.path.join(folder, name) for name in CONTENT_FOLDERS)
    return not any(os.path.isdir(path) and os.listdir(path) for path in paths)
