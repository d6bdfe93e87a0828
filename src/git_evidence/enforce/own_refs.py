"""Keeps a push that includes our own refs, as --mirror does, from dropping the remote's records."""

from collections.abc import Iterable

from git_evidence.git.repository import Repository
from git_evidence.git.transport import Transport
from git_evidence.model.errors import PushRejected
from git_evidence.model.hints import Hint, sync_command
from git_evidence.model.refs import ARTIFACTS_REF, INBOX_REFS, NOTES_REF, RefUpdate
from git_evidence.store.notes import Notes
from git_evidence.team.notes_exchange import NotesExchange


def deleted_by_mirroring(transport: Transport) -> list[RefUpdate]:
    """Return the deletions of our refs that only the remote has. Git hides them from hooks."""
    tips = transport.refs(NOTES_REF, ARTIFACTS_REF, f"{INBOX_REFS}*").tips
    deletions = (RefUpdate("(delete)", None, ref, tip) for ref, tip in tips.items())
    return [u for u in deletions if u.is_evidence_ref and not transport.repo.objects.read(u.ref)]


def protect_remote_records(transport: Transport, updates: Iterable[RefUpdate]) -> None:
    """Raise PushRejected if the remote's notes or inbox have a line that the push would drop."""
    objects = transport.repo.objects
    for _, new, ref, old in updates:
        if old is None or not (ref == NOTES_REF or ref.startswith(INBOX_REFS)):
            continue
        if not objects.read(old):
            NotesExchange(transport, objects).fetch()
        if not objects.read(old) or any(
            Notes(objects, old).keys_with_dropped_lines(Notes(objects, new))
        ):
            how = "replace" if new else "delete"
            raise PushRejected(
                f"it would {how} the remote's {ref}, and drop records that are there",
                Hint(sync_command(transport.display_name)),
            )


def remember_as_pushed(transport: Transport, updates: Iterable[RefUpdate]) -> None:
    """Note that git is about to push the notes, so that their records count as published."""
    for _, new, ref, _ in updates:
        if ref == NOTES_REF and new:
            NotesExchange(transport, transport.repo.objects).mark_pending_push(new)


def drops_artifacts(repo: Repository, updates: Iterable[RefUpdate]) -> bool:
    """Return whether the push deletes or rewrites the remote's ref of artifacts."""
    return any(
        ref == ARTIFACTS_REF and old and not (new and repo.is_ancestor(old, new))
        for _, new, ref, old in updates
    )
