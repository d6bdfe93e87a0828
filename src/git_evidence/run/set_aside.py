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

    Such a pass may be on any tree. It is looked for among this repository's latest runs, and on
    the commit's nearest ancestors. A policy that isolates the check says that it works there.
    """
    if job.check.has_setup or job.check.runs_in_copy:
        return False
    notes, definition = current_notes(repo), job.check.definition
    keys = (key for c in first_parents(repo, job.target.commit) for key in (c.id, c.tree))
    receipts = [
        *recent_receipts(repo, notes),
        *TolerantNotes(notes).on(job.subject, *keys).receipts,
    ]
    return not any(r.definition == definition and r.ran_isolated for r in passes_in(receipts))
