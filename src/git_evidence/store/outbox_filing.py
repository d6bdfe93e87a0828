"""Files what was recorded while `.git` was read-only."""

import os

from git_evidence.git.batch import BatchObjects
from git_evidence.git.objects import has_tree
from git_evidence.git.outbox import OUTBOX, is_empty_outbox, is_own_outbox, outbox_of, remove_outbox
from git_evidence.git.read_only_repository import OutboxRepository, is_read_only
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence, git
from git_evidence.model.note import parse_note
from git_evidence.model.records import Freeze, Receipt, Record, Reply, Signature, Trial
from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF
from git_evidence.store.journal import file_abandoned_journals
from git_evidence.store.local_records import created_locally, register_local_record
from git_evidence.store.notes import Notes, file_lines, join_notes
from git_evidence.store.snapshots import keep_snapshot
from git_evidence.store.union import keep_ours, merge_into_ref
from git_evidence.system.locks import lock_shared, shared_folder_lock, try_lock_exclusive

#: A sandbox can run and report. It cannot waive or approve.
KINDS = (Receipt, Reply, Freeze, Trial, Signature)


def file_outboxes(repo: Repository, roots: list[str]) -> None:
    if isinstance(repo, OutboxRepository):
        _catch_up(repo)
    elif not is_read_only(repo):
        for root in roots:
            with shared_lock(repo), _worktree_at(repo, root) as own:
                _file_outbox(own)


def refuse_unfiled_outboxes(repo: Repository, roots: list[str]) -> None:
    """For what would cut the history that an outbox builds on."""
    for root in roots:
        with _worktree_at(repo, root) as own:
            if is_own_outbox(own) and not is_empty_outbox(outbox_of(own)):
                raise EvidenceError(
                    f"evidence waits in {outbox_of(own)}",
                    Hint(evidence("status"), "file it, once no sandbox is using it"),
                )


def _worktree_at(repo: Repository, root: str) -> Repository:
    if repo.has_worktree and root == repo.root:
        return repo.reopen()
    try:
        return Repository(root, repo.outside_env)
    except EvidenceError:
        waiting = (
            f"receipts wait in {os.path.join(root, OUTBOX)}, and git cannot open that worktree"
        )
        raise EvidenceError(waiting, Hint(git("worktree", "repair"))) from None


def _catch_up(there: OutboxRepository) -> None:
    """Its refs hide the real ones, which another worktree may have moved."""
    for ref, join in ((NOTES_REF, join_notes), (ARTIFACTS_REF, keep_ours)):
        if (real := there.real.objects.read(ref)) and real != there.objects.read(ref):
            merge_into_ref(there, there.objects, ref, real.id, join)


def _file_outbox(repo: Repository) -> None:
    """Filing twice does no harm, so an outbox that is in use is filed too, and stays."""
    with shared_folder_lock(repo.root) as lock:
        if not (alone := try_lock_exclusive(lock)):
            lock_shared(lock)  # a try that fails lets go of the lock
        if not (os.path.isdir(folder := outbox_of(repo)) and is_own_outbox(repo)):
            return
        try:
            with OutboxRepository(repo, folder) as there:
                _file(repo, there)
        except EvidenceError as error:
            raise EvidenceError(
                f"what waits in {OUTBOX} cannot be filed: {error.message}", error.hint
            ) from None
        if alone:
            remove_outbox(folder)


def _file(repo: Repository, there: OutboxRepository) -> None:
    file_abandoned_journals(there)
    ours, theirs = Notes(repo.objects), Notes(there.objects)
    artifacts = there.objects.read(ARTIFACTS_REF)
    there.copy_objects_to_real()
    by_key: dict[str, list[Record]] = {}
    for key in theirs.fanout.differing_keys(ours.fanout):
        by_key[key] = [
            one for one in parse_note(theirs.lines(key)).records if isinstance(one, KINDS)
        ]
    records = {one for filed in by_key.values() for one in filed}
    new = created_locally(there, records - set(created_locally(repo, records)))
    for record in new:
        if record.tree and has_tree(repo.objects, record.tree):
            keep_snapshot(repo, record.tree)
    if artifacts:
        with BatchObjects(repo) as objects:
            merge_into_ref(repo, objects, ARTIFACTS_REF, artifacts.id, keep_ours)
    for record in new:
        register_local_record(repo, record)
    file_lines(repo, {key: [one.line for one in filed] for key, filed in by_key.items()})
