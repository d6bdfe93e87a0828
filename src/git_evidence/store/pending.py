"""Files the records that wait outside the notes. Commands do this before they ask the gate."""

import os

from git_evidence.git.outbox import worktrees_with_outbox
from git_evidence.git.repository import Repository
from git_evidence.model.refs import INBOX_REFS, NOTES_REF
from git_evidence.store.notes import Notes


def current_notes(repo: Repository) -> Notes:
    """Return the notes, after filing the journals of dead runs and the worktrees' outboxes."""
    if os.path.exists(repo.journal_dir) and os.listdir(repo.journal_dir):
        from git_evidence.store.journal import file_abandoned_journals  # spares the usual push

        file_abandoned_journals(repo)
    if roots := worktrees_with_outbox(repo):
        from git_evidence.store.outbox_filing import file_outboxes  # spares the usual push

        file_outboxes(repo, roots)
    if not repo.has_worktree:  # others may push to it, and so fill its inbox
        from git_evidence.git.refs import refs_below  # spares the usual push
        from git_evidence.store.inbox import NotesWithInbox, read_inbox

        inbox = read_inbox(repo.objects, refs_below(repo, INBOX_REFS))
        return NotesWithInbox(repo.objects, NOTES_REF, inbox)
    return Notes(repo.objects)
