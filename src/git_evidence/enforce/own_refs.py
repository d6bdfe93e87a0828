"""For a push that names our own refs, or mirrors: keeps it from dropping the remote's records."""

from collections.abc import Iterable
from shlex import join

from git_evidence.git.repository import Repository
from git_evidence.git.transport import Transport
from git_evidence.model.errors import PushRejected
from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF, RefUpdate
from git_evidence.store.notes import Notes, join_notes
from git_evidence.team.exchange import RefExchange


def deleted_by_mirroring(transport: Transport) -> list[RefUpdate]:
    lacking = [ref for ref in (NOTES_REF, ARTIFACTS_REF) if not transport.repo.objects.read(ref)]
    tips = transport.refs(*lacking).tips if lacking else {}
    return [RefUpdate("(delete)", None, ref, tips[ref]) for ref in lacking if ref in tips]


def keep_their_records(transport: Transport, updates: Iterable[RefUpdate]) -> None:
    objects = transport.repo.objects
    for _, new, ref, old in updates:
        if ref != NOTES_REF or old is None:
            continue
        if not objects.read(old):
            RefExchange(transport, objects, NOTES_REF, join_notes).fetch()
        if not objects.read(old) or any(Notes(objects, old).keys_with_dropped_lines(Notes(objects, new))):
            how = "replace" if new else "delete"
            raise PushRejected(
                f"it would {how} the remote's {NOTES_REF}, and drop records that are there",
                join(["git", "evidence", "sync", transport.label]),
            )


def remember_as_pushed(transport: Transport, updates: Iterable[RefUpdate]) -> None:
    for _, new, ref, _ in updates:
        if ref == NOTES_REF and new:
            RefExchange(transport, transport.repo.objects, NOTES_REF, join_notes).mark_pending_push(new)


def drops_artifacts(repo: Repository, updates: Iterable[RefUpdate]) -> bool:
    return any(
        ref == ARTIFACTS_REF and old and not (new and repo.is_ancestor(old, new))
        for _, new, ref, old in updates
    )
