"""Moves a ref while `git gc` runs, or after it has.

With `--prune=now`, gc decides what is reachable and then deletes every other loose object, even
one that was written, and that a ref was moved to, in between. It spares a pack that is marked.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_evidence.git.command import GitError, wait_for_output
from git_evidence.git.objects import GitObject
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, GcRaceError

MARK = "git-evidence beside gc"
LEFTOVER_AGE = 24 * 3600  # seconds after which a killed process's mark is lifted


@contextmanager
def safe_from_gc(
    repo: Repository, new: str, old: GitObject | None, is_running: bool
) -> Iterator[None]:
    """Raises `Collected` unless all that `new` adds to `old` is here. Until leaving, a gc that
    `is_running` takes none of it.
    """
    head = repo.head()  # a snapshot is mostly its tree
    known = filter(None, (old and old.id, head and head.tree))
    wanted = "".join([f"{new}\n", *(f"^{one}\n" for one in known)]).encode()
    mark = None
    try:
        if is_running:
            mark = _marked_pack(repo, wanted)
        else:
            repo.git.run("rev-list", "--objects", "--quiet", "--stdin", stdin=wanted)
    except GitError as error:
        raise GcRaceError(error.message) from None
    try:
        yield
    finally:
        if mark:
            mark.unlink(missing_ok=True)


def check_or_undo(repo: Repository, ref: str, new: str, old: GitObject | None) -> None:
    """For a gc that began while the ref was being moved."""
    try:
        with safe_from_gc(repo, new, old, repo.gc_state()[0]):
            return
    except EvidenceError:
        repo.git.text_or_none("update-ref", *([ref, old.id] if old else ["-d", ref]), new)
        never = ("--expire=never", "--expire-unreachable=never")
        repo.git.text_or_none("reflog", "expire", "--stale-fix", *never, ref)
        raise


def remove_old_keep_files(repo: Repository) -> None:
    for mark in Path(repo.object_folders[0], "pack").glob("*.keep"):
        with suppress(OSError):
            is_old = mark.stat().st_mtime < time.time() - LEFTOVER_AGE
            if is_old and mark.read_bytes().strip() == MARK.encode():
                mark.unlink()


def _marked_pack(repo: Repository, wanted: bytes) -> Path | None:
    """Gives its mark, unless that is another writer's."""
    folder = Path(repo.object_folders[0], "pack")
    remove_old_keep_files(repo)
    with repo.git.start("index-pack", "--stdin", f"--keep={MARK}") as indexer:
        packer = repo.git.start("pack-objects", "-q", "--revs", "--stdout", stdout=indexer.stdin)
        wait_for_output(packer, "pack-objects", wanted)
        word, name = wait_for_output(indexer, "index-pack").decode().split()
    return folder / f"pack-{name}.keep" if word == "keep" else None
