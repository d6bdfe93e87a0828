"""Decides whether a failure may be the fault of a copy that the user did not ask for."""

from git_evidence.git.history import first_parents
from git_evidence.git.repository import Repository
from git_evidence.model.verdict import passes_in
from git_evidence.run.job import Job
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import TolerantNotes
from git_evidence.store.pending import current_notes


def may_not_work_in_a_copy(repo: Repository, job: Job) -> bool:
    """Return whether the check has no `setup`, and is not known to have passed in a copy.

    A policy that isolates the check says that it works there.
    """
    return not (job.check.has_setup or job.check.runs_in_copy or has_passed_in_a_copy(repo, job))


def has_passed_in_a_copy(repo: Repository, job: Job) -> bool:
    """Look for such a pass, on any tree, among the latest runs and on the nearest ancestors."""
    notes, definition = current_notes(repo), job.check.definition
    keys = (key for c in first_parents(repo, job.target.commit) for key in (c.id, c.tree))
    receipts = [
        *recent_receipts(repo, notes),
        *TolerantNotes(notes).on(job.subject, *keys).receipts,
    ]
    return any(r.definition == definition and r.ran_isolated for r in passes_in(receipts))
