"""Records, as lines of the notes in refs/notes/evidence."""

import hashlib
from collections.abc import Iterable

from git_evidence.git.objects import FILE, Objects, require
from git_evidence.git.repository import Repository
from git_evidence.model.push import NOTES_REF
from git_evidence.model.record import Note, Record, is_object_id, parse_note, split_lines
from git_evidence.store.fanout import Changes, Fanout, commit_changes


class Notes:
    """The notes as they are at this moment."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._fanout = Fanout.at(objects, NOTES_REF, objects.read(NOTES_REF))

    def on(self, *keys: str | None) -> Note:
        """What is filed on any of these commits or subjects."""
        blobs = (blob for key in keys if key for blob in self._fanout.get(key))
        return parse_note(_lines(self._objects, blobs))

    def search(self, id_prefix: str) -> tuple[Record, ...]:
        """The records whose id starts so. This reads every note."""
        return parse_note(
            line
            for blob in self._fanout.files()
            for line in _lines(self._objects, [blob])
            if hashlib.sha256(line).hexdigest().startswith(id_prefix)
        ).records


def file_record(repo: Repository, record: Record) -> None:
    """Files a record on its subject and on the commit that it names."""
    file_on(repo, [record], [record.subject, record.text("commit")])


def file_on(repo: Repository, records: Iterable[Record], keys: Iterable[str]) -> None:
    objects, lines = repo.objects, [record.line for record in records]
    places = [key for key in keys if is_object_id(key)]

    def add_lines(fanout: Fanout) -> Changes:
        changes: Changes = {}
        for key in places:
            present = dict.fromkeys(_lines(objects, fanout.get(key)))
            if missing := [line for line in lines if line not in present]:
                note = b"".join(line + b"\n" for line in [*present, *missing])
                changes[key] = (FILE, objects.write("blob", note))
        return changes

    commit_changes(repo, objects, NOTES_REF, "Add evidence", add_lines)


def _lines(objects: Objects, blobs: Iterable[str]) -> list[bytes]:
    return [line for blob in blobs for line in split_lines(require(objects, blob).data)]
