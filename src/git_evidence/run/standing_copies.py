"""The standing copies in the user's cache folder: takes one for a run, lists and removes them.

Each has a folder of its own there, named for its worktree and numbered. That holds the `lock` of
the run that uses it, a file that names its `owner`, and what run/copy_folder.py puts there.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.store.named_locks import take_named_lock
from git_evidence.system.folders import (
    disk_usage,
    ensure_folder,
    is_folder,
    make_private_folder,
    remove_path,
    remove_unless_file,
    user_cache_folder,
)
from git_evidence.system.lock_files import LockIsHeld
from git_evidence.system.locks import try_lock_exclusive

LOCK, OWNER = "lock", "owner"
REMOVED_PREFIX = "removed-"
#: Nothing else is listed or removed, since the folder may be a link to one with other files.
COPY_NAME = re.compile(rf"[0-9a-f]{{12}}-[0-9]+|{REMOVED_PREFIX}[0-9a-f]{{16}}")
CACHE_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"  # backup tools then skip the folder


class StandingCopy(NamedTuple):
    folder: str
    common_dir: str  # of its repository; this and `worktree` are empty if they are not known
    worktree: str  # or the git directory of a bare repository

    @property
    def is_orphaned(self) -> bool:
        """Whether its repository or its worktree has been moved or deleted."""
        return not (os.path.isdir(self.common_dir) and os.path.isdir(self.worktree))

    def belongs_to(self, repo: Repository) -> bool:
        return self.common_dir == os.path.realpath(repo.common_dir)


class FreedCopies(NamedTuple):
    folders: list[str]
    size: int  # in bytes
    in_use: list[str]  # these stay
    stuck: list[str]  # these hold files that this user may not remove


def copies_folder() -> str:
    return os.path.realpath(os.path.join(user_cache_folder(), "git-evidence", "copies"))


@contextmanager
def take_standing_copy(repo: Repository) -> Iterator[str | None]:
    """Yield the folder of the worktree's first copy that no run uses, making one if needed.

    Yields None if the cache folder cannot be written, or lies inside the worktree.
    """
    with ExitStack() as stack:
        folder = None
        with suppress(OSError):
            folder = _lock_first_free(repo, stack)
        yield folder


def list_standing_copies() -> list[StandingCopy]:
    """Return the user's copies, of all repositories."""
    try:
        folders = sorted(Path(copies_folder()).iterdir())
    except OSError:
        return []
    return [StandingCopy(str(f), *_read_owner(f)) for f in folders if COPY_NAME.fullmatch(f.name)]


def free_standing_copies(
    repo: Repository, dry_run: bool = False, only_orphaned: bool = False
) -> FreedCopies:
    """Remove the repository's copies and the orphaned ones, unless a run uses them."""
    folders, size, in_use, stuck = [], 0, [], []
    for copy in list_standing_copies():
        if not (copy.is_orphaned or (copy.belongs_to(repo) and not only_orphaned)):
            continue
        with _lock_for_removal(copy.folder, dry_run) as is_idle:
            if not is_idle:
                in_use.append(copy.folder)
                continue
            copy_size = disk_usage(copy.folder)
            if remains := None if dry_run else remove_standing_copy(copy.folder):
                stuck.append(remains)
            else:
                folders.append(copy.folder)
                size += copy_size
    return FreedCopies(folders, size, in_use, stuck)


def remove_idle_copies_of_worktree(repo: Repository) -> None:
    for copy in list_standing_copies():
        if os.path.basename(copy.folder).startswith(_name_prefix(repo)):
            with _lock_for_removal(copy.folder) as is_idle:
                if is_idle:
                    remove_standing_copy(copy.folder)


def remove_standing_copy(folder: str) -> str | None:
    """Remove a copy whose lock is held. Return the path of what remains of it, if anything does.

    It is renamed first, so that no run takes it meanwhile, nor finds half of it after a kill.
    """
    renamed = os.path.join(os.path.dirname(folder), f"{REMOVED_PREFIX}{os.urandom(8).hex()}")
    try:
        os.rename(folder, renamed)
    except OSError:
        renamed = folder
    remove_path(renamed)
    return renamed if os.path.lexists(renamed) else None


def _lock_first_free(repo: Repository, stack: ExitStack) -> str | None:
    parent, worktree = copies_folder(), _worktree_of(repo)
    common_dir = os.path.realpath(repo.common_dir)
    main_worktree = common_dir.removesuffix("/.git")
    if any(map(Path(parent).is_relative_to, (worktree, main_worktree))):
        return None
    make_private_folder(parent)
    _tag_as_cache(Path(user_cache_folder(), "git-evidence"))
    for number in count(1):
        folder = os.path.join(parent, f"{_name_prefix(repo)}{number}")
        # A missing file means that `prune` has just removed the copy.
        with ExitStack() as attempt, suppress(LockIsHeld, FileNotFoundError):
            _reserve_path(repo, folder, attempt)
            ensure_folder(folder)
            if _try_lock(folder, attempt):
                _write_owner(folder, common_dir, worktree)
                stack.push(attempt.pop_all())
                return folder
    raise AssertionError


def _tag_as_cache(folder: Path) -> None:
    tag = folder / "CACHEDIR.TAG"
    if not (tag.is_file() and tag.stat().st_size):  # a full disk leaves it empty
        remove_path(str(tag))
        with suppress(OSError):
            tag.write_text(CACHE_TAG)


def _reserve_path(repo: Repository, folder: str, stack: ExitStack) -> None:
    """Lock the copy's path in the repository, or raise `LockIsHeld`.

    The copy's own lock goes with the cache folder. If that is deleted during a run, this lock still
    keeps a second run from putting another tree at the first one's path.
    """
    name = f"copy-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}"
    with suppress(OSError):  # as on a full disk
        stack.enter_context(take_named_lock(repo, name))


def _try_lock(folder: str, stack: ExitStack) -> bool:
    """Take the copy's own lock without waiting, and return whether it was taken."""
    remove_unless_file(path := os.path.join(folder, LOCK))
    lock = stack.enter_context(open(path, "ab"))  # noqa: SIM115
    return try_lock_exclusive(lock) and os.path.samestat(os.fstat(lock.fileno()), os.stat(path))


@contextmanager
def _lock_for_removal(folder: str, dry_run: bool = False) -> Iterator[bool]:
    """Yield whether no run uses the copy. None can take it until the block ends."""
    with ExitStack() as stack:
        is_idle = True
        with suppress(OSError):  # no run can hold a lock that cannot be opened
            if is_folder(folder) and (not dry_run or os.path.isfile(f"{folder}/{LOCK}")):
                is_idle = _try_lock(folder, stack)
        yield is_idle


def _worktree_of(repo: Repository) -> str:
    return repo.root if repo.has_worktree else os.path.realpath(repo.git_dir)


def _name_prefix(repo: Repository) -> str:
    return f"{hashlib.sha256(os.fsencode(_worktree_of(repo))).hexdigest()[:12]}-"


def _write_owner(folder: str, common_dir: str, worktree: str) -> None:
    """Name the owner of a locked copy. If that fails, the copy is removed, not left unowned."""
    if _read_owner(Path(folder)) == (common_dir, worktree):
        return
    remove_path(f"{folder}/{OWNER}")
    try:
        Path(folder, OWNER).write_bytes(os.fsencode(f"{common_dir}\0{worktree}"))
    except OSError:
        remove_standing_copy(folder)
        raise


def _read_owner(folder: Path) -> tuple[str, str]:
    """Return the copy's repository and worktree. What a removal has left belongs to none."""
    with suppress(OSError):
        if (folder / OWNER).is_file() and not folder.name.startswith(REMOVED_PREFIX):
            common_dir, _, worktree = os.fsdecode((folder / OWNER).read_bytes()).partition("\0")
            return common_dir, worktree
    return "", ""
