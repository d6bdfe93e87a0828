"""Finds what keeps records out of the notes: stale locks, broken refs, journals and outboxes.

Like every command that reads the notes, it first files whatever records it can.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.git.outbox import OUTBOX, is_own_outbox, worktrees_with_outbox
from git_evidence.git.read_only_repository import is_read_only
from git_evidence.git.refs import LOCK_TIMEOUT, earlier_targets, resolve_ref
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_tracked
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, command, evidence, git
from git_evidence.model.refs import (
    ARTIFACTS_REF,
    EVIDENCE_REFS,
    NOTES_REF,
    SNAPSHOTS_REF,
    TRACKING_REFS,
)
from git_evidence.store.journal import file_abandoned_journals
from git_evidence.store.outbox_filing import file_outboxes

RETRY_HINT = Hint(evidence("status"), "once that is mended, this files them")


def examine(repo: Repository) -> Iterator[Finding]:
    if locks := _stale_locks(repo):
        names = ", ".join(os.path.relpath(lock, repo.common_dir) for lock in locks)
        cause = f"a git that died left {names}, which keeps new evidence from being filed"
        remove = command("rm", *map(str, locks))
        yield Problem("lock", cause, Hint(remove, "if no other git is running"))
    yield from (broken := list(_broken_refs(repo)))
    if is_read_only(repo):
        yield Remark(".git is read-only here, so records wait for a command that can write to it")
    can_file = not (locks or broken or is_read_only(repo))
    if can_file:
        yield from _file_journals(repo)
    for root in sorted(worktrees_with_outbox(repo)):
        yield from _file_outbox(repo, root, can_file)
    yield Fine("no stale lock or broken ref, and no record is stuck")


def _stale_locks(repo: Repository) -> list[Path]:
    """Return the lock files that stay unchanged for as long as a writer would wait.

    It waits for recent locks to reach that age.
    """
    git_dir = Path(repo.common_dir)
    candidates = [git_dir / f"{NOTES_REF}.lock", git_dir / "reftable/tables.list.lock"]
    locks = _modification_times([*candidates, *sorted((git_dir / EVIDENCE_REFS).rglob("*.lock"))])
    stale_at = min(max(locks.values(), default=0), time.time()) + LOCK_TIMEOUT
    while locks and time.time() < stale_at:
        time.sleep(0.05)
        current = _modification_times(list(locks))
        locks = {lock: mtime for lock, mtime in current.items() if mtime == locks[lock]}
    return list(locks)


def _modification_times(paths: list[Path]) -> dict[Path, float]:
    times = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):  # with reftable, refs/ holds files
            times[path] = path.stat().st_mtime
    return times


def _file_journals(repo: Repository) -> Iterator[Problem]:
    """File the receipts of ended runs, and yield a problem if that fails."""
    stuck = "the receipts of ended runs cannot be filed"
    try:
        file_abandoned_journals(repo)
    except EvidenceError as error:
        yield Problem("journal", f"{stuck}: {error.message}", error.hint or RETRY_HINT)
    except OSError as error:
        path, fix = str(error.filename), RETRY_HINT
        if isinstance(error, IsADirectoryError | NotADirectoryError):
            destination = os.path.join(repo.state_dir, f"stray-{int(time.time())}")
            fix = Hint(command("mv", path, destination))
        elif isinstance(error, PermissionError):
            fix = Hint(command("sudo", "chown", "-R", ShellCommand('"$(id -u)"'), repo.state_dir))
        yield Problem("journal", f"{stuck}: {path}: {error.strerror}", fix)


def _file_outbox(repo: Repository, root: str, can_file: bool) -> Iterator[Problem]:
    """File one worktree's outbox, and yield a problem if that fails or it was tampered with."""
    folder = os.path.join(root, OUTBOX)
    remove = command("rm", "-r", folder)
    try:
        if can_file:
            file_outboxes(repo, [root])
    except EvidenceError as error:
        if OUTBOX in str(error.hint or ""):
            yield Problem("outbox", error.message, Hint(remove, "give up what it holds"))
        else:
            yield Problem("outbox", error.message, error.hint or RETRY_HINT)
        return
    with Repository(root, repo.outside_env) as worktree:
        if os.path.isdir(folder) and not is_own_outbox(worktree):
            if is_tracked(worktree, OUTBOX):
                remove = git("-C", root, "rm", "-rq", "--cached", OUTBOX).then(remove)
            effect = "it is never filed, and no sandbox can record"
            cause = f"{folder} is not as we left it, so {effect}"
            yield Problem("outbox-foreign", cause, Hint(remove))


def _broken_refs(repo: Repository) -> Iterator[Problem]:
    """Yield a problem for each of our refs that is corrupt or names the wrong type of object."""
    git_dir = Path(repo.common_dir)
    files = (path for path in sorted((git_dir / TRACKING_REFS).glob("*/*")) if not path.suffix)
    tracking_refs = [str(file.relative_to(git_dir)) for file in files]
    for ref in (NOTES_REF, ARTIFACTS_REF, SNAPSHOTS_REF, *tracking_refs):
        kind = "tree" if ref == SNAPSHOTS_REF else "commit"
        target = resolve_ref(repo, ref)
        is_garbled = not target and (git_dir / ref).is_file()
        if not (is_garbled or (target and not _has_type(repo, kind, target))):
            continue
        valid_targets = (old for old in earlier_targets(repo, ref) if _has_type(repo, kind, old))
        if earlier := next(valid_targets, None):
            fix = git("update-ref", ref, earlier)
            advice = "go back to its last good state"
        else:
            fix = git("update-ref", "-d", ref)
            advice = "start it anew; `sync` brings back what was published"
        if is_garbled:  # git will not write over it
            fix = command("rm", str(git_dir / ref)).then(fix)
        cause = f"{ref} leads to no {kind}, so nothing in it can be read"
        yield Problem("ref-broken", cause, Hint(fix, advice))


def _has_type(repo: Repository, kind: str, name: str) -> bool:
    with suppress(EvidenceError):
        stored = repo.objects.read(name) if repo.is_valid_id(name) else None
        return bool(stored and stored.kind == kind)
    return False
