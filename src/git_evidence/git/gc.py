"""Protects new objects from a `git gc` that runs while a ref is moved to them.

With `--prune=now`, gc decides what is reachable and then deletes every other loose object, even
one that was written, and that a ref was moved to, in between. It spares a pack with a .keep file.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from git_evidence.git.command import GitError, join_lines, wait_for_output
from git_evidence.git.objects import GitObject
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, GcRaceError

GC_KEEP_MESSAGE = "git-evidence beside gc"  # the content of our .keep files
STALE_KEEP_FILE_AGE = 24 * 3600  # seconds after which a killed process's .keep file is removed


@contextmanager
def safe_from_gc(
    repo: Repository, new: str, old: GitObject | None, gc_is_running: bool
) -> Iterator[None]:
    """Check that every object which `new` adds to `old` exists, or raise `GcRaceError`.

    If gc is running, those objects are also protected from it until the block ends.
    """
    head = repo.head()  # a snapshot shares most of its objects with HEAD's tree
    reachable = filter(None, (old and old.id, head and head.tree))
    revisions = join_lines([new, *(f"^{object_id}" for object_id in reachable)])
    keep_file = None
    try:
        if gc_is_running:
            keep_file = _write_kept_pack(repo, revisions)
        else:
            repo.git.run("rev-list", "--objects", "--quiet", "--stdin", stdin=revisions)
    except GitError as error:
        raise GcRaceError(error.message) from None
    try:
        yield
    finally:
        if keep_file:
            with suppress(FileNotFoundError):
                os.unlink(keep_file)


def check_or_undo(repo: Repository, ref: str, new: str, old: GitObject | None) -> None:
    """Move the ref back and raise, if a gc that began during its move deleted part of `new`."""
    try:
        with safe_from_gc(repo, new, old, repo.gc_state().is_running):
            return
    except EvidenceError:
        repo.git.text_or_none("update-ref", *([ref, old.id] if old else ["-d", ref]), new)
        never = ("--expire=never", "--expire-unreachable=never")
        repo.git.text_or_none("reflog", "expire", "--stale-fix", *never, ref)
        raise


def remove_old_keep_files(repo: Repository) -> None:
    """Remove the .keep files that killed processes left in `safe_from_gc`."""
    names = []
    with suppress(OSError):
        names = [name for name in os.listdir(_pack_folder(repo)) if name.endswith(".keep")]
    for name in names:
        path = os.path.join(_pack_folder(repo), name)
        with suppress(OSError), open(path, "rb") as file:
            is_old = os.stat(path).st_mtime < time.time() - STALE_KEEP_FILE_AGE
            if is_old and file.read().strip() == GC_KEEP_MESSAGE.encode():
                os.unlink(path)


def _write_kept_pack(repo: Repository, revisions: bytes) -> str | None:
    """Pack the revisions' objects, and return the .keep file, or None if another writer owns it."""
    remove_old_keep_files(repo)
    with repo.git.start("index-pack", "--stdin", f"--keep={GC_KEEP_MESSAGE}") as indexer:
        packer = repo.git.start("pack-objects", "-q", "--revs", "--stdout", stdout=indexer.stdin)
        wait_for_output(packer, "pack-objects", revisions)
        outcome, pack_id = wait_for_output(indexer, "index-pack").decode().split()
    return os.path.join(_pack_folder(repo), f"pack-{pack_id}.keep") if outcome == "keep" else None


def _pack_folder(repo: Repository) -> str:
    return os.path.join(repo.object_folders[0], "pack")
