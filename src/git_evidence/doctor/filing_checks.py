"""What keeps records out of the notes: locks, broken refs, the journal and outboxes.

Like every command that reads the notes, it first files what it can.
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

FILE_AGAIN = Hint(evidence("status"), "once that is mended, this files them")


def examine(repo: Repository) -> Iterator[Finding]:
    if locks := _stale_locks(repo):
        names = ", ".join(os.path.relpath(lock, repo.common_dir) for lock in locks)
        cause = f"a git that died left {names}, which keeps new evidence from being filed"
        yield Problem(
            "lock", cause, Hint(command("rm", *map(str, locks)), "if no other git is running")
        )
    yield from (broken := list(broken_refs(repo)))
    if is_read_only(repo):
        yield Remark(".git is read-only here, so records wait for a command that can write to it")
    can_file = not (locks or broken or is_read_only(repo))
    if can_file:
        yield from _journal(repo)
    for root in sorted(worktrees_with_outbox(repo)):
        yield from _outbox(repo, root, can_file)
    yield Fine("no stale lock or broken ref, and no record is stuck")


def _stale_locks(repo: Repository) -> list[Path]:
    """Those that have stood for as long as a writer would wait."""
    git_dir = Path(repo.common_dir)
    places = [git_dir / f"{NOTES_REF}.lock", git_dir / "reftable/tables.list.lock"]
    locks = _times([*places, *sorted((git_dir / EVIDENCE_REFS).rglob("*.lock"))])
    stale_at = min(max(locks.values(), default=0), time.time()) + LOCK_TIMEOUT
    while locks and time.time() < stale_at:
        time.sleep(0.05)
        locks = {lock: at for lock, at in _times(list(locks)).items() if at == locks[lock]}
    return list(locks)


def _times(paths: list[Path]) -> dict[Path, float]:
    times = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):  # with reftable, refs/ holds files
            times[path] = path.stat().st_mtime
    return times


def _journal(repo: Repository) -> Iterator[Problem]:
    stuck = "the receipts of ended runs cannot be filed"
    try:
        file_abandoned_journals(repo)
    except EvidenceError as error:
        yield Problem("journal", f"{stuck}: {error.message}", error.hint or FILE_AGAIN)
    except OSError as error:
        path, fix = str(error.filename), FILE_AGAIN
        if isinstance(error, IsADirectoryError | NotADirectoryError):
            fix = Hint(
                command("mv", path, os.path.join(repo.state_dir, f"stray-{int(time.time())}"))
            )
        elif isinstance(error, PermissionError):
            fix = Hint(command("sudo", "chown", "-R", ShellCommand('"$(id -u)"'), repo.state_dir))
        yield Problem("journal", f"{stuck}: {path}: {error.strerror}", fix)


def _outbox(repo: Repository, root: str, can_file: bool) -> Iterator[Problem]:
    folder = os.path.join(root, OUTBOX)
    remove = command("rm", "-r", folder)
    try:
        if can_file:
            file_outboxes(repo, [root])
    except EvidenceError as error:
        if OUTBOX in str(error.hint or ""):
            yield Problem("outbox", error.message, Hint(remove, "give up what it holds"))
        else:
            yield Problem("outbox", error.message, error.hint or FILE_AGAIN)
        return
    with Repository(root, repo.outside_env) as there:
        if os.path.isdir(folder) and not is_own_outbox(there):
            if is_tracked(there, OUTBOX):
                remove = git("-C", root, "rm", "-rq", "--cached", OUTBOX).then(remove)
            cause = (
                f"{folder} is not as we left it, so it is never filed, and no sandbox can record"
            )
            yield Problem("outbox-foreign", cause, Hint(remove))


def broken_refs(repo: Repository) -> Iterator[Problem]:
    git_dir = Path(repo.common_dir)
    files = (path for path in sorted((git_dir / TRACKING_REFS).glob("*/*")) if not path.suffix)
    for ref in (
        NOTES_REF,
        ARTIFACTS_REF,
        SNAPSHOTS_REF,
        *(str(f.relative_to(git_dir)) for f in files),
    ):
        kind = "tree" if ref == SNAPSHOTS_REF else "commit"
        target = resolve_ref(repo, ref)
        is_garbled = not target and (git_dir / ref).is_file()
        if not (is_garbled or (target and not _is_a(repo, kind, target))):
            continue
        if earlier := next(
            (one for one in earlier_targets(repo, ref) if _is_a(repo, kind, one)), None
        ):
            fix = git("update-ref", ref, earlier)
            lead_in = "go back to its last good state"
        else:
            fix = git("update-ref", "-d", ref)
            lead_in = "start it anew; `sync` brings back what was published"
        if is_garbled:  # git will not write over it
            fix = command("rm", str(git_dir / ref)).then(fix)
        cause = f"{ref} leads to no {kind}, so nothing in it can be read"
        yield Problem("ref-broken", cause, Hint(fix, lead_in))


def _is_a(repo: Repository, kind: str, name: str) -> bool:
    with suppress(EvidenceError):
        return bool(repo.is_valid_id(name) and (one := repo.objects.read(name)) and one.kind == kind)
    return False
