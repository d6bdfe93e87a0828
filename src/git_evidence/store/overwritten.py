"""Records that another program took out of the notes, and that only the ref's reflog still holds.

A forced fetch onto the ref does that. What `prune` drops is meant to go, and so is what a user
takes out with `git notes`, such as a secret.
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

MEANT = ("git-evidence", "notes: Notes added", "notes: Notes removed")  # in the reflog

LostLines = dict[str, list[bytes]]  # lines, by key


def find_overwritten_records(repo: Repository) -> dict[str, LostLines]:
    """The earlier tips that have records which the notes now lack, each with those."""
    found: dict[str, LostLines] = {}
    if moves := dict.fromkeys(_foreign_moves(repo)):
        objects = repo.bulk_objects
        now = Fanout.load(objects, NOTES_REF)
        for old, new in moves:
            for key, lines in _lost(Fanout.load(objects, old), Fanout.load(objects, new), now):
                found.setdefault(old, {})[key] = lines
    return found


def _foreign_moves(repo: Repository) -> Iterator[tuple[str, str]]:
    """From which commit to which, newest first."""
    if not repo.objects.read(NOTES_REF):
        return
    entries = reflog_entries(repo, NOTES_REF)
    # Once the log has been emptied, the tip of that time is only where its first entry comes from.
    if entries and (first := repo.find_commit(f"{NOTES_REF}@{{{len(entries)}}}")):
        entries.append((first.id, ""))
    for (new, reason), (old, _) in pairwise(entries):
        # `git notes prune` takes all that is filed on no object, such as a subject of `inputs`.
        if old != new and (not reason.startswith(MEANT) or reason.endswith("prune'")):
            yield old, new


def _lost(old: Fanout, new: Fanout, now: Fanout) -> Iterator[tuple[str, list[bytes]]]:
    for key in old.differing_keys(new):
        if blobs := [blob for blob in old.get(key) if blob not in now.get(key)]:
            try:
                had = dict.fromkeys(line for blob in blobs for line in _lines(old.objects, blob))
                kept = set(read_lines(now, [key]))
            except ObjectTooLarge as error:
                raise error.with_description(f"a version of the note on {key[:12]} takes") from None
            if lines := [line for line in had if line not in kept and parse_record(line)]:
                yield key, lines


def _lines(objects: ObjectStore, blob: str) -> list[bytes]:
    """One that is missing has nothing to give back."""
    found = objects.read(blob, objects.size_guard)
    return split_lines(found.data) if found else []
