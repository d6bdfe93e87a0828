"""Indexes the lines of the notes, and writes the notes without some of them."""

import hashlib
from collections.abc import Iterable, Set
from functools import cache

from git_evidence.git.objects import (
    TREE,
    ObjectStore,
    is_file,
    read_tree,
    require_object,
    write_tree,
)
from git_evidence.model.note import split_lines
from git_evidence.model.records import parse_record
from git_evidence.prune.rules import LineSummary, summarize_record, summarize_unknown_line
from git_evidence.store.fanout import MAX_KEY_LENGTH, Fanout


class LineIndex:
    """Parses each line once, however many notes hold it. A line's id is its SHA-256."""

    def __init__(self, objects: ObjectStore) -> None:
        self._objects = objects
        self._ids: dict[str, tuple[str, ...]] = {}  # by blob
        self._summaries: dict[str, LineSummary] = {}  # by line id
        self.unreadable: dict[str, bytes] = {}  # by line id

    def summaries(self, commits: Iterable[str]) -> dict[str, LineSummary]:
        """Return a summary of each line in these commits of the notes, by line id."""
        blobs = (blob for commit in commits for blob in Fanout.load(self._objects, commit).files())
        line_ids = (line_id for blob in blobs for line_id in self._ids_in(blob))
        return {line_id: self._summaries[line_id] for line_id in line_ids}

    def _ids_in(self, blob: str) -> tuple[str, ...]:
        if blob not in self._ids:
            self._ids[blob] = tuple(map(self._add_line, self._lines_in(blob)))
        return self._ids[blob]

    def _lines_in(self, blob: str) -> list[bytes]:
        return split_lines(require_object(self._objects, blob, self._objects.size_guard).data)

    def _add_line(self, line: bytes) -> str:
        """Summarize the line unless it is known already, and return its id."""
        if (line_id := hashlib.sha256(line).hexdigest()) not in self._summaries:
            if record := parse_record(line):
                self._summaries[line_id] = summarize_record(record)
            else:
                self._summaries[line_id] = summarize_unknown_line(line)
                self.unreadable[line_id] = line
        return line_id

    def write_without(self, objects: ObjectStore, root: str, dropped: Set[str]) -> str:
        """Write the notes tree without the `dropped` lines, and return its id.

        The tree keeps its fanout. Notes and folders that become empty are left out.
        """

        @cache
        def filter_note(blob: str) -> str | None:
            if dropped.isdisjoint(ids := self._ids_in(blob)):
                return blob
            if all(line_id in dropped for line_id in ids):
                return None
            lines = zip(ids, self._lines_in(blob), strict=True)
            kept = (line + b"\n" for line_id, line in lines if line_id not in dropped)
            return objects.write("blob", b"".join(kept))

        @cache
        def filter_folder(tree: str, digits: int) -> str | None:
            entries, kept = read_tree(objects, tree), {}
            for entry, (mode, raw_id) in entries.items():
                new_id: str | None = raw_id.hex()
                if is_file(mode):
                    new_id = filter_note(raw_id.hex())
                elif mode == TREE and digits < MAX_KEY_LENGTH:
                    new_id = filter_folder(raw_id.hex(), digits + 2)
                if new_id:
                    kept[entry] = (mode, bytes.fromhex(new_id))
            if kept == entries:
                return tree
            return write_tree(objects, kept) if kept else None

        return (filter_folder(root, 0) or write_tree(objects, {})) if dropped else root
