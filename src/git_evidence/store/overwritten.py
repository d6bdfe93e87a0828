"""Finds records that another program removed from the notes, and that only the reflog still holds.

A forced fetch onto the notes ref does that. Deliberate removals are not reported: those of `prune`,
and those that a user makes with `git notes`, for instance to get rid of a secret.
"""

from collections.abc import Iterator
from itertools import pairwise

from git_evidence.git.objects import ObjectStore
from git_evidence.git.refs import reflog_entries
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.note import split_lines
from git_evidence.model.records import parse_record
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.fanout import Fanout
from git_evidence.store.notes import read_lines

#: How the reflog's message starts for an update that removes records only on purpose.
DELIBERATE_UPDATES = ("git-evidence", "notes: Notes added", "notes: Notes removed")

LostLines = dict[str, list[bytes]]  # by key


def find_overwritten_records(repo: Repository) -> dict[str, LostLines]:
    """Return the records that the notes have lost, by the earlier tip that still has them."""
    lost_by_tip: dict[str, LostLines] = {}
    if updates := dict.fromkeys(_foreign_updates(repo)):
        objects = repo.objects
        current = Fanout.load(objects, NOTES_REF)
        for old_tip, new_tip in updates:
            old, new = Fanout.load(objects, old_tip), Fanout.load(objects, new_tip)
            for key, lines in _lost_lines(old, new, current):
                lost_by_tip.setdefault(old_tip, {})[key] = lines
    return lost_by_tip


def _foreign_updates(repo: Repository) -> Iterator[tuple[str, str]]:
    """Yield the old and the new tip of each update that may have lost records, newest first."""
    if not repo.objects.read(NOTES_REF):
        return
    entries = reflog_entries(repo, NOTES_REF)
    # If the reflog was once emptied, the tip of that time is only the old value of its first entry.
    if entries and (oldest := repo.find_commit(f"{NOTES_REF}@{{{len(entries)}}}")):
        entries.append((oldest.id, ""))
    for (new, message), (old, _) in pairwise(entries):
        # `git notes prune` removes every note whose key is no stored object, as a narrowed
        # subject may be.
        is_deliberate = message.startswith(DELIBERATE_UPDATES) and not message.endswith("prune'")
        if old != new and not is_deliberate:
            yield old, new


def _lost_lines(old: Fanout, new: Fanout, current: Fanout) -> Iterator[tuple[str, list[bytes]]]:
    """Yield each key that changed from `old` to `new`, with its records that `current` lacks."""
    for key in old.differing_keys(new):
        if blobs := [blob for blob in old.get(key) if blob not in current.get(key)]:
            try:
                old_lines = dict.fromkeys(
                    line for blob in blobs for line in _lines_if_present(old.objects, blob)
                )
                kept = set(read_lines(current, [key]))
            except ObjectTooLarge as error:
                raise error.with_description(f"a version of the note on {key[:12]} takes") from None
            if lost := [line for line in old_lines if line not in kept and parse_record(line)]:
                yield key, lost


def _lines_if_present(objects: ObjectStore, blob: str) -> list[bytes]:
    """Return a note's lines, or no lines if its blob is missing and so cannot be recovered."""
    note = objects.read(blob, objects.size_guard)
    return split_lines(note.data) if note else []
