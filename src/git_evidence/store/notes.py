"""Reads and writes records as the lines of the notes in refs/notes/evidence.

A note's key is the id of the commit or the subject on which its records are filed.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from git_evidence.git.objects import FILE, ObjectStore, require_object
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.note import Note, parse_note, split_lines
from git_evidence.model.records import Record, is_object_id
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.fanout import Fanout, FanoutChanges, commit_changes

COMMIT_MESSAGE = "Add evidence"

OversizedNotes = dict[str, ObjectTooLarge]  # by key


class Notes:
    """The notes at a ref or a commit id. Records that are filed later are not seen."""

    def __init__(self, objects: ObjectStore, at: str | None = NOTES_REF) -> None:
        self._objects = objects
        self.fanout = Fanout.load(objects, at)

    def has_note(self, key: str) -> bool:
        return bool(self.fanout.get(key))

    def on(self, *keys: str | None) -> Note:
        """Return the records that are filed on any of these commits or subjects."""
        return parse_note(self.lines(*keys))

    def lines(self, *keys: str | None) -> list[bytes]:
        """Return the unparsed lines that are filed on any of these commits or subjects."""
        return read_lines(self.fanout, filter(None, keys))

    def all_lines(self) -> Iterator[bytes]:
        """Yield the lines of every note, skipping the notes that are over the size limit."""
        return all_lines_in(self.fanout)

    def search(self, id_prefix: str) -> tuple[Record, ...]:
        """Return the records whose ids start with the prefix. This reads every note."""
        import hashlib  # not at the top, to spare the pre-push hook the loading of OpenSSL

        return parse_note(
            line
            for line in self.all_lines()
            if hashlib.sha256(line).hexdigest().startswith(id_prefix)
        ).records

    def keys_with_dropped_lines(self, later: "Notes") -> Iterator[str]:
        """Yield the keys whose notes have a line that the `later` notes lack."""
        for key in self.fanout.differing_keys(later.fanout):
            only_moved = set(self.fanout.get(key)) <= set(later.fanout.get(key))
            if not only_moved and not set(self.lines(key)) <= set(later.lines(key)):
                yield key


class TolerantNotes(Notes):
    """A view of the notes that skips those over the size limit, and lists them in `left_out`.

    Never use it for a verdict, since a skipped note may hold a failure.
    """

    def __init__(self, notes: Notes) -> None:
        self._objects, self.fanout = notes.fanout.objects, notes.fanout
        self.left_out: OversizedNotes = {}

    def lines(self, *keys: str | None) -> list[bytes]:
        return read_lines(self.fanout, filter(None, keys), self.left_out)


def file_record(repo: Repository, record: Record) -> None:
    """Add a new record to the notes on its keys.

    The size limit is ignored, since the record may be a failure, which must not be lost.
    """
    file_lines(repo, {key: [record.line] for key in record.note_keys}, ignore_size_limit=True)


def file_under_keys(repo: Repository, records: Iterable[Record], keys: Iterable[str]) -> None:
    """Add each of the records to the note on each of the keys."""
    lines = [record.line for record in records]
    file_lines(repo, dict.fromkeys(keys, lines))


def file_lines(
    repo: Repository, lines_by_key: Mapping[str, list[bytes]], ignore_size_limit: bool = False
) -> None:
    """Add lines to the notes, in one commit. A key that is not an object id is skipped."""
    additions = {key: lines for key, lines in lines_by_key.items() if lines and is_object_id(key)}
    if additions:
        from git_evidence.git.batch import BatchObjects  # spares a hook that only reads

        with BatchObjects(repo) as objects:
            if ignore_size_limit:
                objects.size_guard = lambda size: None
            commit_lines(repo, objects, additions)


def commit_lines(
    repo: Repository, objects: ObjectStore, lines_by_key: Mapping[str, list[bytes]]
) -> None:
    """Add lines to the notes, writing through an object store that the caller has open."""
    commit_changes(
        repo, objects, NOTES_REF, COMMIT_MESSAGE, lambda tip: notes_with_lines(tip, lines_by_key)
    )


def read_lines(
    fanout: Fanout, keys: Iterable[str], left_out: OversizedNotes | None = None
) -> list[bytes]:
    """Return the lines of the notes on these keys.

    A note over the size limit raises, or is skipped and entered in `left_out` if that is given.
    """
    lines = []
    key_by_blob = {blob: key for key in keys for blob in fanout.get(key)}
    for blob, key in key_by_blob.items():
        try:
            lines += _read_note(fanout.objects, blob)
        except ObjectTooLarge as error:
            _skip_or_raise(left_out, key, error.with_description(f"the note on {key[:12]} takes"))
    return lines


def all_lines_in(fanout: Fanout) -> Iterator[bytes]:
    """Yield the lines of every note in the tree that is within the size limit."""
    for blob in fanout.files():
        with suppress(ObjectTooLarge):
            yield from _read_note(fanout.objects, blob)


def notes_with_lines(
    fanout: Fanout, additions: Mapping[str, Iterable[bytes]], left_out: OversizedNotes | None = None
) -> FanoutChanges:
    """Write a new blob for each note that gains a line, and return those as changes to commit.

    A note that would exceed the size limit is treated as in `read_lines`.
    """
    changes: FanoutChanges = {}
    for key, lines in additions.items():
        try:
            existing = dict.fromkeys(read_lines(fanout, [key]))
            if len(combined := existing | dict.fromkeys(lines)) > len(existing):
                changes[key] = (FILE, _write_note(fanout.objects, combined))
        except ObjectTooLarge as error:
            description = f"the note on {key[:12]} would take"
            _skip_or_raise(left_out, key, error.with_description(description))
    return changes


def join_notes(objects: ObjectStore, ours: str, theirs: str) -> str:
    """Return the id of a blob with the lines of both notes.

    If both have the same lines, theirs is returned, so that the two repositories converge.
    """
    our_lines, their_lines = (dict.fromkeys(_read_note(objects, blob)) for blob in (ours, theirs))
    if our_lines.keys() <= their_lines.keys():
        return theirs
    if their_lines.keys() <= our_lines.keys():
        return ours
    return _write_note(objects, their_lines | our_lines)


def _write_note(objects: ObjectStore, lines: Iterable[bytes]) -> str:
    data = b"".join(line + b"\n" for line in lines)
    objects.size_guard(len(data))
    return objects.write("blob", data)


def _read_note(objects: ObjectStore, blob: str) -> list[bytes]:
    return split_lines(require_object(objects, blob, objects.size_guard).data)


def _skip_or_raise(left_out: OversizedNotes | None, key: str, error: ObjectTooLarge) -> None:
    if left_out is None:
        raise error from None
    left_out[key] = error
