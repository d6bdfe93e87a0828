"""Every line of some notes, each read once however often it is filed, and the notes less some."""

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
from git_evidence.prune.rules import LineSummary, facts_of, facts_of_unknown
from git_evidence.store.fanout import LONGEST_KEY, Fanout


class Census:
    def __init__(self, objects: ObjectStore) -> None:
        self._objects = objects
        self._ids: dict[str, tuple[str, ...]] = {}  # by blob
        self._facts: dict[str, LineSummary] = {}
        self.unreadable: dict[str, bytes] = {}

    def lines(self, commits: Iterable[str]) -> dict[str, LineSummary]:
        """By id."""
        blobs = (blob for commit in commits for blob in Fanout.load(self._objects, commit).files())
        return {name: self._facts[name] for blob in blobs for name in self._ids_in(blob)}

    def _ids_in(self, blob: str) -> tuple[str, ...]:
        if blob not in self._ids:
            self._ids[blob] = tuple(map(self._enter, self._lines_in(blob)))
        return self._ids[blob]

    def _lines_in(self, blob: str) -> list[bytes]:
        return split_lines(require_object(self._objects, blob, self._objects.size_guard).data)

    def _enter(self, line: bytes) -> str:
        if (name := hashlib.sha256(line).hexdigest()) not in self._facts:
            record = parse_record(line)
            self._facts[name] = facts_of(record) if record else facts_of_unknown(line)
            if not record:
                self.unreadable[name] = line
        return name

    def without(self, objects: ObjectStore, root: str, dropped: Set[str]) -> str:
        """Writes the notes tree less these lines, wherever they are filed, in the shape it has."""

        @cache
        def note(blob: str) -> str | None:
            if dropped.isdisjoint(ids := self._ids_in(blob)):
                return blob
            if all(name in dropped for name in ids):
                return None
            named = zip(ids, self._lines_in(blob), strict=True)
            kept = (line + b"\n" for name, line in named if name not in dropped)
            return objects.write("blob", b"".join(kept))

        @cache
        def folder(tree: str, digits: int) -> str | None:
            entries, kept = read_tree(objects, tree), {}
            for name, (mode, raw_id) in entries.items():
                left: str | None = raw_id.hex()
                if is_file(mode):
                    left = note(raw_id.hex())
                elif mode == TREE and digits < LONGEST_KEY:
                    left = folder(raw_id.hex(), digits + 2)
                if left:
                    kept[name] = (mode, bytes.fromhex(left))
            return tree if kept == entries else write_tree(objects, kept) if kept else None

        return (folder(root, 0) or write_tree(objects, {})) if dropped else root
