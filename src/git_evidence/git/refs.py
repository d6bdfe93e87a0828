"""Moves a ref that other processes move too."""

import os
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from git_evidence.git.command import Git, GitError, wait_for_output
from git_evidence.git.objects import GitObject
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, GcRaceError
from git_evidence.model.hints import Hint, command
from git_evidence.system.locks import (
    lock_exclusive,
    open_folder,
    shared_folder_lock,
    try_lock_exclusive,
)

LOCK_TIMEOUT = 5.0  # seconds to wait for a lock while nobody moves the ref
ABANDONED = 3600  # seconds after which a lock is not waited for at all
LOSSES = 3  # times that objects are written anew when `git gc` has taken them


def advance_ref(
    repo: Repository, ref: str, successor: Callable[[GitObject | None], str | None]
) -> None:
    """Sets `ref` to the successor of its target, by compare-and-swap. None means no change."""
    blocked_at: object = ...
    give_up = pause = 0.0
    losses = 0
    while True:
        old = repo.objects.read(ref)
        try:
            new = successor(old)
        except EvidenceError as error:
            if not repo.is_caused_by_gc(error) or (losses := losses + 1) > LOSSES:
                raise
            continue
        if new is None:
            return
        try:
            move_ref(repo, ref, new, old)
            return
        except GcRaceError:
            if (losses := losses + 1) > LOSSES:
                raise
        except GitError as error:
            if old != blocked_at:
                blocked_at, give_up = old, time.monotonic() + LOCK_TIMEOUT
            else:
                _give_up_if_due(repo, ref, error, give_up)
        pause = min(2 * pause + 0.01, 0.5)
        time.sleep(pause * os.urandom(1)[0] / 255)


def move_ref(repo: Repository, ref: str, new: str, old: GitObject | None) -> None:
    """One compare-and-swap, and never to something that `git gc` has taken a part of."""
    is_running, _ = signs = repo.gc_state()
    if repo.gc_may_have_run():
        from git_evidence.git.gc import safe_from_gc

        with safe_from_gc(repo, new, old, is_running):
            repo.move_ref(ref, new, old)
    else:
        repo.move_ref(ref, new, old)
    if not is_running and repo.gc_state() != signs:
        from git_evidence.git.gc import check_or_undo

        check_or_undo(repo, ref, new, old)


def replace_ref(repo: Repository, ref: str, new: str | None, old: str) -> bool:
    """False if it is no longer at `old`. None deletes it."""
    git, give_up = repo.git_to_move(ref), time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            _transact(git, f"update {ref} {new} {old}" if new else f"delete {ref} {old}")
            return True
        except GitError as error:
            if repo.git.text_or_none("rev-parse", "--verify", "--quiet", ref) != old:
                return False
            _wait_for_its_lock(repo, ref, error, give_up)


def _transact(mover: Git, update: str) -> None:
    """In two steps, so that a git which outlives us moves nothing once our lock is gone."""
    with mover.start("update-ref", "-m", "git-evidence", "--stdin") as git:
        git.send(os.fsencode(f"start\n{update}\nprepare\n"))
        for _ in ("start", "prepare"):
            git.stdout.readline()
        wait_for_output(git, "update-ref", b"commit\n")


def expire_reflog(repo: Repository, ref: str) -> None:
    """Empties its reflog, which keeps all that the ref ever held."""
    give_up = time.monotonic() + LOCK_TIMEOUT
    while repo.git.text_or_none("reflog", "exists", ref) is not None:
        try:
            repo.git.run("reflog", "expire", "--expire=all", "--expire-unreachable=all", ref)
            return
        except GitError as error:
            _wait_for_its_lock(repo, ref, error, give_up)


def remove_reflog(repo: Repository, ref: str) -> None:
    """Git goes on writing to a reflog that is only empty, and before 2.50 it cannot remove one."""
    with suppress(OSError):
        os.unlink(os.path.join(repo.common_dir, "logs", ref))


def shared_lock(repo: Repository) -> AbstractContextManager[int]:
    """Holds `prune` off, for a writer that stores something before it files what names it."""
    return shared_folder_lock(repo.object_folders[0])


@contextmanager
def exclusive_lock(repo: Repository, on_waiting: Callable[[], None]) -> Iterator[None]:
    """Waits until nobody is inside `beside_others`, and keeps them out."""
    with open_folder(repo.object_folders[0]) as lock:
        if not try_lock_exclusive(lock):
            on_waiting()
            lock_exclusive(lock)
        yield


def stale_lock_hint(repo: Repository, ref: str) -> Hint | None:
    """The hint, if a lock is in the way of this ref."""
    lock = _lock_on(repo, ref)
    return Hint(command("rm", lock), "if no other git is running") if lock else None


def _wait_for_its_lock(repo: Repository, ref: str, error: GitError, give_up: float) -> None:
    _give_up_if_due(repo, ref, error, give_up)
    time.sleep(0.05)


def _give_up_if_due(repo: Repository, ref: str, error: GitError, give_up: float) -> None:
    is_abandoned = False
    if (lock := _lock_on(repo, ref)) and (lock in error.message or "reftable/" in lock):
        with suppress(FileNotFoundError):
            is_abandoned = os.stat(lock).st_mtime < time.time() - ABANDONED
    if is_abandoned or time.monotonic() > give_up:
        raise EvidenceError(error.message, stale_lock_hint(repo, ref)) from None


def _lock_on(repo: Repository, ref: str) -> str | None:
    names = (ref, f"logs/{ref}", "packed-refs", "reftable/tables.list")
    locks = (os.path.join(repo.common_dir, f"{name}.lock") for name in names)
    return next(filter(os.path.exists, locks), None)


def resolve_ref(repo: Repository, ref: str) -> str | None:
    """Return the id that the ref holds, even if that object is missing."""
    return repo.git.text_or_none("rev-parse", "--verify", "--quiet", ref)


def try_to_set_ref(repo: Repository, ref: str, new: str | None) -> None:
    """Set the ref whatever it holds, or delete it if `new` is None. A failure is ignored."""
    repo.git.text_or_none("update-ref", *([ref, new] if new else ["-d", ref]))


def head_branch(repo: Repository) -> str | None:
    """Return the full name of the branch that HEAD names, which need not exist."""
    return repo.git.text_or_none("symbolic-ref", "--quiet", "HEAD")


def first_branch(repo: Repository) -> str:
    """Return the full name of the first branch in git's order, or "" if there is none."""
    return repo.git.text("for-each-ref", "--count=1", "--format=%(refname)", "refs/heads/")


def short_ref_names(repo: Repository) -> list[str]:
    """List the branches, tags and remote-tracking branches, as a user would type them."""
    return repo.git.text("rev-parse", "--symbolic", "--branches", "--tags", "--remotes").split()


def symbolic_refs(repo: Repository, folders: Collection[str]) -> dict[str, str]:
    """Map each symbolic ref in these folders, such as refs/heads, to the ref that it names."""
    if not folders:
        return {}
    only_symbolic = "--format=%(if)%(symref)%(then)%(refname) %(symref)%(end)"
    listed = repo.git.text("for-each-ref", only_symbolic, *folders)
    names = list(filter(None, listed.replace("\n", " ").split(" ")))
    return dict(zip(names[::2], names[1::2], strict=True))


def drop_reflog(repo: Repository, ref: str) -> None:
    """Remove the ref's reflog, whether that is a file or, if this git can, part of a reftable."""
    remove_reflog(repo, ref)
    repo.git.text_or_none("reflog", "drop", ref)


def reflog_entries(repo: Repository, ref: str) -> list[tuple[str, str]]:
    """List the commits that the ref was moved to, each with the reason, newest first."""
    options = ("--walk-reflogs", "--no-show-signature", "--format=%H %gs")
    listed = repo.git.text("log", *options, ref, "--")
    return [line.partition(" ")[::2] for line in listed.split("\n") if line]


def earlier_targets(repo: Repository, ref: str) -> list[str]:
    """List the ids in the reflog of a ref that may be broken, newest first.

    Git refuses to show a broken ref's reflog, so where that is a file, it is read directly.
    """
    log = os.path.join(repo.common_dir, "logs", ref)
    if not os.path.isfile(log):
        return (repo.git.text_or_none("rev-list", "--walk-reflogs", f"{ref}@{{1}}", "--") or "").split()
    with open(log, "rb") as file:
        entries = reversed(file.read().splitlines())
    return [os.fsdecode(new) for entry in entries for new in entry.split(b" ")[1:2]]
