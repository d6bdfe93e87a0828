"""Records, as lines of the notes in refs/notes/evidence."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from git_evidence.git.objects import FILE, ObjectStore, require_object
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.note import Note, parse_note, split_lines
from git_evidence.model.records import Record, is_object_id
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.fanout import Fanout, FanoutChanges, commit_changes

MESSAGE = "Add evidence"

OversizedNotes = dict[str, ObjectTooLarge]  # by key


class Notes:
    """The notes as they are at this moment: ours, or those in another commit."""

    def __init__(self, objects: ObjectStore, at: str | None = NOTES_REF) -> None:
        self._objects = objects
        self.fanout = Fanout.load(objects, at)

    def on(self, *keys: str | None) -> Note:
        """What is filed on any of these commits or subjects."""
        return parse_note(self.lines(*keys))

    def lines(self, *keys: str | None) -> list[bytes]:
        return read_lines(self.fanout, filter(None, keys))

    def all_lines(self) -> Iterator[bytes]:
        """This reads every note that is within the limit."""
        for blob in self.fanout.files():
            with suppress(ObjectTooLarge):
                yield from _lines(self._objects, blob)

    def search(self, id_prefix: str) -> tuple[Record, ...]:
        """The records whose id starts so."""
        import hashlib

        return parse_note(
            line
            for line in self.all_lines()
            if hashlib.sha256(line).hexdigest().startswith(id_prefix)
        ).records

    def keys_with_dropped_lines(self, later: "Notes") -> Iterator[str]:
        """The keys that have a line here, and lack it there."""
        for key in self.fanout.differing_keys(later.fanout):
            moved = set(self.fanout.get(key)) <= set(later.fanout.get(key))
            if not moved and not set(self.lines(key)) <= set(later.lines(key)):
                yield key


class TolerantNotes(Notes):
    """The same notes less those past the limit. Never for a verdict: they may hold a failure."""

    def __init__(self, notes: Notes) -> None:
        self._objects, self.fanout = notes.fanout.objects, notes.fanout
        self.left_out: OversizedNotes = {}

    def lines(self, *keys: str | None) -> list[bytes]:
        return read_lines(self.fanout, filter(None, keys), self.left_out)


def file_record(repo: Repository, record: Record) -> None:
    """Even if that takes a note past the limit: it may be a failure, and cannot be left out."""
    file_lines(repo, {key: [record.line] for key in record.note_keys}, ignore_size_limit=True)


def file_under_keys(repo: Repository, records: Iterable[Record], keys: Iterable[str]) -> None:
    lines = [record.line for record in records]
    file_lines(repo, dict.fromkeys(keys, lines))


def file_lines(
    repo: Repository, by_key: Mapping[str, list[bytes]], ignore_size_limit: bool = False
) -> None:
    places = {key: lines for key, lines in by_key.items() if lines and is_object_id(key)}
    if places:
        from git_evidence.git.batch import BatchObjects

        with BatchObjects(repo) as objects:
            if ignore_size_limit:
                objects.size_guard = lambda size: None
            commit_lines(repo, objects, places)


def commit_lines(repo: Repository, objects: ObjectStore, places: Mapping[str, list[bytes]]) -> None:
    commit_changes(repo, objects, NOTES_REF, MESSAGE, lambda at: notes_with_lines(at, places))


def read_lines(
    fanout: Fanout, keys: Iterable[str], left_out: OversizedNotes | None = None
) -> list[bytes]:
    """A note past the limit is an error, unless there is `left_out` to enter it in."""
    lines = []
    filed = {blob: key for key in keys for blob in fanout.get(key)}
    for blob, key in filed.items():
        try:
            lines += _lines(fanout.objects, blob)
        except ObjectTooLarge as error:
            _leave_out(left_out, key, error.with_description(f"the note on {key[:12]} takes"))
    return lines


def notes_with_lines(
    fanout: Fanout, additions: Mapping[str, Iterable[bytes]], left_out: OversizedNotes | None = None
) -> FanoutChanges:
    """The notes that would gain a line, with it. None is taken past the limit."""
    changes: FanoutChanges = {}
    for key, lines in additions.items():
        try:
            present = dict.fromkeys(read_lines(fanout, [key]))
            if len(note := present | dict.fromkeys(lines)) > len(present):
                changes[key] = (FILE, _write(fanout.objects, note))
        except ObjectTooLarge as error:
            _leave_out(left_out, key, error.with_description(f"the note on {key[:12]} would take"))
    return changes


def join_notes(objects: ObjectStore, ours: str, theirs: str) -> str:
    """The blob with the lines of both. Theirs, where that will do, so that both end as one."""
    own, other = (dict.fromkeys(_lines(objects, blob)) for blob in (ours, theirs))
    if own.keys() <= other.keys():
        return theirs
    return ours if other.keys() <= own.keys() else _write(objects, other | own)


def _write(objects: ObjectStore, lines: Iterable[bytes]) -> str:
    objects.size_guard(len(data := b"".join(line + b"\n" for line in lines)))
    return objects.write("blob", data)


def _lines(objects: ObjectStore, blob: str) -> list[bytes]:
    return split_lines(require_object(objects, blob, objects.size_guard).data)


def _leave_out(left_out: OversizedNotes | None, key: str, error: ObjectTooLarge) -> None:
    if left_out is None:
        raise error from None
    left_out[key] = error
