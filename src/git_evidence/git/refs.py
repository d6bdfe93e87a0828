"""Reads refs and reflogs, and moves a ref safely while other processes move it too."""

import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from git_evidence.git.command import Git, GitError, join_lines, wait_for_output
from git_evidence.git.gc import check_or_undo, safe_from_gc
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

LOCK_TIMEOUT = 5.0  # seconds to wait for a ref's lock file while nobody moves the ref
STALE_LOCK_AGE = 3600  # seconds after which a lock file is not waited for at all
MAX_GC_RETRIES = 3  # times that objects are written again after `git gc` has deleted them


def advance_ref(
    repo: Repository, ref: str, successor: Callable[[GitObject | None], str | None]
) -> None:
    """Set `ref` to `successor(its target)` by compare-and-swap, retrying if another writer wins.

    `successor` may be called several times. It returns None to leave the ref as it is.
    """
    blocked_at: object = ...  # the target at the last failed swap; `...` until one has failed
    deadline = pause = 0.0
    gc_retries = 0
    while True:
        old = repo.objects.read(ref)
        try:
            new = successor(old)
        except EvidenceError as error:
            if not repo.is_caused_by_gc(error) or (gc_retries := gc_retries + 1) > MAX_GC_RETRIES:
                raise
            continue
        if new is None:
            return
        try:
            move_ref(repo, ref, new, old)
            return
        except GcRaceError:
            if (gc_retries := gc_retries + 1) > MAX_GC_RETRIES:
                raise
        except GitError as error:
            if old != blocked_at:
                blocked_at, deadline = old, time.monotonic() + LOCK_TIMEOUT
            else:
                _raise_if_stuck(repo, ref, error, deadline)
        pause = min(2 * pause + 0.01, 0.5)
        time.sleep(pause * os.urandom(1)[0] / 255)  # a random share, so that writers spread out


def move_ref(repo: Repository, ref: str, new: str, old: GitObject | None) -> None:
    """Try one compare-and-swap. Raises `GcRaceError` if `git gc` has deleted part of `new`."""
    gc_before = repo.gc_state()
    if repo.gc_may_have_run():
        with safe_from_gc(repo, new, old, gc_before.is_running):
            repo.move_ref(ref, new, old)
    else:
        repo.move_ref(ref, new, old)
    if not gc_before.is_running and repo.gc_state() != gc_before:
        check_or_undo(repo, ref, new, old)


def replace_ref(repo: Repository, ref: str, new: str | None, old: str) -> bool:
    """Set the ref to `new`, or delete it for None. Return False if it is no longer at `old`."""
    git, deadline = repo.git_for_moving(ref), time.monotonic() + LOCK_TIMEOUT
    while True:
        try:
            _run_transaction(git, f"update {ref} {new} {old}" if new else f"delete {ref} {old}")
            return True
        except GitError as error:
            if resolve_ref(repo, ref) != old:
                return False
            _pause_before_retry(repo, ref, error, deadline)


def _run_transaction(git: Git, update: str) -> None:
    """Prepare an update of a ref, and only then commit it.

    If this process dies while git waits, git therefore moves nothing after our lock is gone.
    """
    with git.start("update-ref", "-m", "git-evidence", "--stdin") as process:
        process.send(os.fsencode(f"start\n{update}\nprepare\n"))
        for _ in ("start", "prepare"):
            process.stdout.readline()
        wait_for_output(process, "update-ref", b"commit\n")


def expire_reflog(repo: Repository, ref: str) -> None:
    """Empty the ref's reflog, which would keep alive everything that the ref ever held."""
    deadline = time.monotonic() + LOCK_TIMEOUT
    while repo.git.text_or_none("reflog", "exists", ref) is not None:
        try:
            repo.git.run("reflog", "expire", "--expire=all", "--expire-unreachable=all", ref)
            return
        except GitError as error:
            _pause_before_retry(repo, ref, error, deadline)


def remove_reflog(repo: Repository, ref: str) -> None:
    """Delete the ref's reflog file.

    Git goes on writing to a reflog that is merely empty, and before 2.50 it cannot remove one.
    """
    with suppress(OSError):
        os.unlink(os.path.join(repo.common_dir, "logs", ref))


def shared_lock(repo: Repository) -> AbstractContextManager[int]:
    """Keep `prune` waiting, for a writer that stores data before the record that names it."""
    return shared_folder_lock(repo.object_folders[0])


@contextmanager
def exclusive_lock(repo: Repository, on_waiting: Callable[[], None]) -> Iterator[None]:
    """Wait until nobody holds `shared_lock`, and keep others from taking it during the block."""
    with open_folder(repo.object_folders[0]) as lock:
        if not try_lock_exclusive(lock):
            on_waiting()
            lock_exclusive(lock)
        yield


def stale_lock_hint(repo: Repository, ref: str) -> Hint | None:
    """Return the hint to remove a lock file that blocks this ref, or None if there is none."""
    lock_file = _blocking_lock_file(repo, ref)
    return Hint(command("rm", lock_file), "if no other git is running") if lock_file else None


def _pause_before_retry(repo: Repository, ref: str, error: GitError, deadline: float) -> None:
    _raise_if_stuck(repo, ref, error, deadline)
    time.sleep(0.05)


def _raise_if_stuck(repo: Repository, ref: str, error: GitError, deadline: float) -> None:
    """Raise git's error with a hint, if the deadline has passed or the lock file is stale."""
    is_stale = False
    lock_file = _blocking_lock_file(repo, ref)
    if lock_file and (lock_file in error.message or "reftable/" in lock_file):
        with suppress(FileNotFoundError):
            is_stale = os.stat(lock_file).st_mtime < time.time() - STALE_LOCK_AGE
    if is_stale or time.monotonic() > deadline:
        raise EvidenceError(error.message, stale_lock_hint(repo, ref)) from None


def _blocking_lock_file(repo: Repository, ref: str) -> str | None:
    names = (ref, f"logs/{ref}", "packed-refs", "reftable/tables.list")
    lock_files = (os.path.join(repo.common_dir, f"{name}.lock") for name in names)
    return next(filter(os.path.exists, lock_files), None)


def resolve_ref(repo: Repository, ref: str) -> str | None:
    """Return the id that the ref holds, even if that object is missing."""
    return repo.git.text_or_none("rev-parse", "--verify", "--quiet", ref)


def refs_below(repo: Repository, *prefixes: str) -> dict[str, str]:
    """Map each ref under these prefixes, or every ref if none is given, to its id."""
    listing = repo.git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.partition(" ")[::2] for line in listing.split("\n") if line)


def fetched_branches(repo: Repository, remote: str) -> dict[str, str]:
    """Map each of the remote's branches, by its full name there, to its tip as last fetched."""
    prefix = f"refs/remotes/{remote}/"
    tips = {ref.removeprefix(prefix): tip for ref, tip in refs_below(repo, prefix).items()}
    return {f"refs/heads/{name}": tip for name, tip in tips.items() if name != "HEAD"}


def try_to_set_ref(repo: Repository, ref: str, new: str | None) -> None:
    """Set the ref whatever it holds, or delete it if `new` is None. A failure is ignored."""
    repo.git.text_or_none("update-ref", *([ref, new] if new else ["-d", ref]))


def try_to_delete_refs(repo: Repository, refs: Iterable[str]) -> None:
    """Delete the refs, whatever they hold. A failure is ignored."""
    with suppress(GitError):
        repo.git.run("update-ref", "--stdin", stdin=join_lines(f"delete {ref}" for ref in refs))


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


def targets_set_by_others(repo: Repository, ref: str) -> set[str]:
    """Return the ids to which other programs, such as `git fetch`, have moved the ref.

    Every run asks, so only a reflog that is a file is read, and no git is started.
    """
    with suppress(OSError), open(os.path.join(repo.common_dir, "logs", ref), "rb") as file:
        entries = re.findall(rb"(?m)^\w+ (\w+) [^\t\n]*\t(?!git-evidence)", file.read())
        return {target.decode() for target in entries}
    return set()


def earlier_targets(repo: Repository, ref: str) -> list[str]:
    """List the ids in the reflog of a ref that may be broken, newest first.

    Git refuses to show a broken ref's reflog, so where that is a file, it is read directly.
    """
    log = os.path.join(repo.common_dir, "logs", ref)
    if not os.path.isfile(log):
        listed = repo.git.text_or_none("rev-list", "--walk-reflogs", f"{ref}@{{1}}", "--")
        return (listed or "").split()
    with open(log, "rb") as file:
        entries = reversed(file.read().splitlines())
    return [os.fsdecode(new) for entry in entries for new in entry.split(b" ")[1:2]]
