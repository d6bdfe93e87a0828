"""Makes a failure count for a tree that differs from the tested one only by leftovers.

A leftover is a file that a run created and that is not ignored, such as a linter's cache. It
enters the next snapshot, so without this rule the next run's failure would be about another tree,
and the earlier pass would still admit the commit.
"""

import os
from collections.abc import Sequence, Set

from git_evidence.git.excludes import tool_folder
from git_evidence.git.repository import Repository
from git_evidence.model.phrases import join_truncated
from git_evidence.model.record_parts import Result
from git_evidence.model.records import MAX_RECORDED_PATHS, Receipt, timestamp
from git_evidence.run.job import Job
from git_evidence.store.local_records import recent_receipts, register_local_record
from git_evidence.store.notes import TolerantNotes, file_record
from git_evidence.store.pending import current_notes


def file_failure_without_leftovers(repo: Repository, job: Job, failure: Receipt) -> list[Receipt]:
    """File the failure again, for each passed subject that lacks only leftovers.

    Returns the new receipts.
    """
    target = job.target
    if not (failure.has_failed and target.dirty) or failure.clean_copy:
        return []
    notes = current_notes(repo)
    recent = recent_receipts(repo, notes)
    # Before the first commit, no path is listed as uncommitted.
    paths = target.uncommitted if target.commit else [p for r in recent for p in r.created_paths]
    if not (leftovers := {path for path in paths if _is_leftover(repo, path, recent)}):
        return []
    on_head = TolerantNotes(notes).on(target.commit.tree).receipts if target.commit else ()
    passes = {
        receipt.subject: receipt
        for receipt in (*on_head, *recent)
        if receipt.result == Result.PASS and receipt.definition == failure.definition
    }
    receipts = [
        _moved_to_tree_of(passed, failure, added)
        for passed in passes.values()
        if (added := _added_leftovers(repo, job, passed, leftovers))
    ]
    for receipt in receipts:
        file_record(repo, receipt)
        register_local_record(repo, receipt)
    return receipts


def _is_leftover(repo: Repository, path: str, recent: Sequence[Receipt]) -> bool:
    """Return whether a run created the file.

    A receipt lists only some such files. Where a list is cut, the file's time decides.
    """
    if tool_folder(path) or any(path in receipt.created_paths for receipt in recent):
        return True
    if all(len(receipt.created_paths) < MAX_RECORDED_PATHS for receipt in recent):
        return False
    try:
        written_at = timestamp(os.lstat(os.path.join(repo.root, path)).st_mtime)
    except OSError:
        return False
    return any(r.started_at <= written_at <= (r.finished_at or "") for r in recent)


def _added_leftovers(repo: Repository, job: Job, passed: Receipt, leftovers: Set[str]) -> list[str]:
    """Return the leftovers that the job adds to the passed subject, if nothing else differs."""
    if not (passed.tree and repo.objects.read(passed.tree)):
        return []
    changes = {change.path: change for change in repo.diff(passed.tree, job.target.tree)}
    paths = job.check.among_inputs(list(changes))
    return paths if all(path in leftovers and not changes[path].old for path in paths) else []


def _moved_to_tree_of(passed: Receipt, failure: Receipt, leftovers: Sequence[str]) -> Receipt:
    """Return a copy of the failure that is about the tree of the pass."""
    tree_fields = ("commit", "tree", "subject", "dirty", "dirty_count", "dirty_paths")
    fields = failure.json | {key: passed.json.get(key) for key in tree_fields}
    fields.pop("dirty_status", None)
    fields["reason"] = (
        f"{failure.reason}, with what an earlier run left: {join_truncated(leftovers)}"
    )
    return Receipt.from_json(fields).with_strings_changed(str)
