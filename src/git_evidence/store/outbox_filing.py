"""Moves the evidence in an outbox, recorded while `.git` was read-only, into the repository."""

import os

from git_evidence.git.batch import BatchObjects
from git_evidence.git.objects import has_tree
from git_evidence.git.outbox import OUTBOX, is_empty_outbox, is_own_outbox, outbox_of, remove_outbox
from git_evidence.git.outbox_repository import OutboxRepository
from git_evidence.git.read_only_repository import is_read_only
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence, git
from git_evidence.model.records import Freeze, Receipt, Record, Reply, Signature, Trial
from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF
from git_evidence.store.journal import file_abandoned_journals
from git_evidence.store.local_records import created_locally, register_local_record
from git_evidence.store.notes import Notes, file_lines, join_notes
from git_evidence.store.snapshots import keep_snapshot
from git_evidence.store.union import keep_ours, merge_into_ref
from git_evidence.system.locks import lock_shared, shared_folder_lock, try_lock_exclusive

#: The records that are taken from an outbox. A sandbox can run and report, not waive or approve.
ACCEPTED_KINDS = (Receipt, Reply, Freeze, Trial, Signature)


def file_outboxes(repo: Repository, roots: list[str]) -> None:
    """File the outboxes of the worktrees at `roots`.

    Inside a sandbox that is impossible, so the current outbox is brought up to date instead.
    """
    if isinstance(repo, OutboxRepository):
        _merge_real_refs(repo)
    elif not is_read_only(repo):
        for root in roots:
            with shared_lock(repo), _open_worktree(repo, root) as worktree:
                _file_outbox(worktree)


def refuse_unfiled_outboxes(repo: Repository, roots: list[str]) -> None:
    """Raise if an outbox still holds evidence. Call this before cutting history it builds on."""
    for root in roots:
        with _open_worktree(repo, root) as worktree:
            if is_own_outbox(worktree) and not is_empty_outbox(outbox_of(worktree)):
                raise EvidenceError(
                    f"evidence waits in {outbox_of(worktree)}",
                    Hint(evidence("status"), "file it, once no sandbox is using it"),
                )


def _open_worktree(repo: Repository, root: str) -> Repository:
    if repo.has_worktree and root == repo.root:
        return repo.reopen()
    try:
        return Repository(root, repo.outside_env)
    except EvidenceError:
        raise EvidenceError(
            f"receipts wait in {os.path.join(root, OUTBOX)}, and git cannot open that worktree",
            Hint(git("worktree", "repair")),
        ) from None


def _merge_real_refs(outbox: OutboxRepository) -> None:
    """Merge the real repository's evidence into the outbox.

    The outbox's refs hide the real ones, which another worktree may have moved.
    """
    for ref, merge_file in ((NOTES_REF, join_notes), (ARTIFACTS_REF, keep_ours)):
        if (real_tip := outbox.real.objects.read(ref)) and real_tip != outbox.objects.read(ref):
            merge_into_ref(outbox, outbox.objects, ref, real_tip.id, merge_file)


def _file_outbox(repo: Repository) -> None:
    """File one worktree's outbox, and remove it.

    An outbox that is in use is filed but not removed, since filing twice does no harm.
    """
    with shared_folder_lock(repo.root) as lock:
        if not (is_only_user := try_lock_exclusive(lock)):
            lock_shared(lock)  # a failed upgrade releases the shared lock
        if not (os.path.isdir(folder := outbox_of(repo)) and is_own_outbox(repo)):
            return
        try:
            with OutboxRepository(repo, folder) as outbox:
                _copy_evidence(repo, outbox)
        except EvidenceError as error:
            raise EvidenceError(
                f"what waits in {OUTBOX} cannot be filed: {error.message}", error.hint
            ) from None
        if is_only_user:
            remove_outbox(folder)


def _copy_evidence(repo: Repository, outbox: OutboxRepository) -> None:
    """Copy the outbox's objects, snapshots, artifacts and records to the real repository."""
    file_abandoned_journals(outbox)
    real_notes, outbox_notes = Notes(repo.objects), Notes(outbox.objects)
    artifacts_tip = outbox.objects.read(ARTIFACTS_REF)
    outbox.copy_objects_to_real()
    records_by_key: dict[str, list[Record]] = {
        key: [r for r in outbox_notes.on(key).records if isinstance(r, ACCEPTED_KINDS)]
        for key in outbox_notes.fanout.differing_keys(real_notes.fanout)
    }
    records = {record for filed in records_by_key.values() for record in filed}
    new_records = created_locally(outbox, records - set(created_locally(repo, records)))
    for record in new_records:
        # A reply's tree is only judged, so the content of its large files was never stored.
        if record.tree and not isinstance(record, Reply) and has_tree(repo.objects, record.tree):
            keep_snapshot(repo, record.tree)
    if artifacts_tip:
        with BatchObjects(repo) as objects:
            merge_into_ref(repo, objects, ARTIFACTS_REF, artifacts_tip.id, keep_ours)
    for record in new_records:
        register_local_record(repo, record)
    file_lines(repo, {key: [r.line for r in filed] for key, filed in records_by_key.items()})
