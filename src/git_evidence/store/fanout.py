"""A map from hexadecimal keys to objects, laid out as git lays out notes."""

import time
from collections.abc import Callable, Iterable, Iterator

from git_evidence.git.objects import (
    TREE,
    GitObject,
    ObjectStore,
    TreeEntries,
    is_file,
    read_commit,
    read_tree,
    write_commit,
    write_tree,
)
from git_evidence.git.refs import advance_ref
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.records import is_object_id

FANOUT_DEPTH = 2  # what we write: ab/cd/ef01…; plain git writes other depths, and all are read
MAX_KEY_LENGTH = 64
MOST_REPEATED = 100_000  # entries

FanoutChanges = dict[str, tuple[bytes, str]]  # key: (mode, id)
Announce = Callable[[Iterable[str]], None]


class Fanout:
    def __init__(self, objects: ObjectStore, root: str | None) -> None:
        self.objects = objects
        self.root = root
        self._trees: dict[str | None, TreeEntries] = {None: {}}
        self._ahead: dict[str, list[str]] = {}

    @classmethod
    def from_target(cls, objects: ObjectStore, ref: str, target: GitObject | None) -> "Fanout":
        """The map in the commit `target`, which `ref` points to."""
        if target is None:
            return cls(objects, None)
        if commit := read_commit(objects, target.id):
            return cls(objects, commit.tree)
        raise EvidenceError(
            f"{ref} points to a {target.kind}, not a commit", Hint(git("reflog", ref))
        )

    @classmethod
    def load(cls, objects: ObjectStore, name: str | None) -> "Fanout":
        """The map at a ref, or in the commit with this id."""
        return cls.from_target(objects, name or "", objects.read(name) if name else None)

    def get(self, key: str) -> list[str]:
        """The files under `key`. A merge can leave one at more than one depth."""
        ahead = self._ahead.get(key)
        return self._find([key], lambda trees: None)[key] if ahead is None else ahead

    def read_ahead(self, keys: Iterable[str], announce: Announce) -> None:
        """Announces, level by level, the objects that a look-up of these keys will read."""
        self._ahead = self._find(keys, announce)
        announce(file for files in self._ahead.values() for file in files)

    def _find(self, keys: Iterable[str], announce: Announce) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {key: [] for key in keys}
        # A key may come from a record, and so be any text.
        places = [(self.root, k.encode(), found[k]) for k in found if self.root and k.isascii()]
        while places:
            announce(tree for tree, _, _ in places if tree not in self._trees)
            below = []
            for tree, rest, files in places:
                entries = self._entries(tree)
                if rest in entries and is_file(entries[rest][0]):
                    files.append(entries[rest][1].hex())
                if inner := subtree(entries, rest[:2]):
                    below.append((inner, rest[2:], files))
            places = below
        return found

    def files(self) -> Iterator[str]:
        """The id of every file, once."""
        pending, seen = [self.root] if self.root else [], set()
        while pending:
            for mode, raw_id in read_tree(
                self.objects, pending.pop(), self.objects.size_guard
            ).values():
                if raw_id not in seen:
                    seen.add(raw_id)
                    if mode == TREE:
                        pending.append(raw_id.hex())
                    elif is_file(mode):
                        yield raw_id.hex()

    def all_keys(self) -> set[str]:
        return set(self.differing_keys(Fanout(self.objects, None)))

    def differing_keys(self, other: "Fanout") -> Iterator[str]:
        """The keys whose file the other map lacks, or has otherwise or at another depth."""
        pending = [(b"", self.root, other.root)]
        seen, repeated = set(), 0
        while pending:
            prefix, own, theirs = pending.pop()
            if own == theirs or len(prefix) >= MAX_KEY_LENGTH:
                continue
            # A few trees that name each other many times over can spell out endless keys.
            repeated += len(self._entries(own)) if own in seen else 0
            if repeated > MOST_REPEATED:
                raise EvidenceError(f"the notes tree {self.root} repeats its folders endlessly")
            seen.add(own)
            beside = other._entries(theirs)
            for name, (mode, raw_id) in self._entries(own).items() - beside.items():
                if mode == TREE and len(name) == 2:
                    pending.append((prefix + name, raw_id.hex(), subtree(beside, name)))
                elif is_file(mode) and is_object_id(key := (prefix + name).decode("latin-1")):
                    yield key

    def write(self, changes: FanoutChanges) -> str:
        """The id of the root tree with these keys set, each at one depth only."""
        encoded = {key.encode(): (mode, bytes.fromhex(oid)) for key, (mode, oid) in changes.items()}
        return write_tree(self.objects, self._change(self.root, encoded, 0))

    def _change(self, tree: str | None, changes: TreeEntries, depth: int) -> TreeEntries:
        entries = dict(self._entries(tree))
        below: dict[bytes, TreeEntries] = {}
        for rest, entry in changes.items():
            entries.pop(rest, None)
            if depth == FANOUT_DEPTH:
                entries[rest] = entry
            if depth < FANOUT_DEPTH or subtree(entries, rest[:2]):
                below.setdefault(rest[:2], {})[rest[2:]] = entry
        for name, inner_changes in below.items():
            if inner := self._change(subtree(entries, name), inner_changes, depth + 1):
                entries[name] = (TREE, bytes.fromhex(write_tree(self.objects, inner)))
            else:
                del entries[name]
        return entries

    def _entries(self, tree: str | None) -> TreeEntries:
        if tree and tree not in self._trees:
            self._trees[tree] = read_tree(self.objects, tree, self.objects.size_guard)
        return self._trees[tree]


def commit_changes(
    repo: Repository,
    objects: ObjectStore,
    ref: str,
    message: str,
    make: Callable[[Fanout], FanoutChanges],
) -> None:
    """Commits what `make` gives for the newest map, again if another writer came first."""

    def successor(old: GitObject | None) -> str | None:
        fanout = Fanout.from_target(objects, ref, old)
        if not (changes := make(fanout)):
            return None
        parent = old.id if old else None
        return write_commit(objects, fanout.write(changes), parent, message, int(time.time()))

    advance_ref(repo, ref, successor)


def subtree(entries: TreeEntries, name: bytes) -> str | None:
    mode, raw_id = entries.get(name, (b"", b""))
    return raw_id.hex() if mode == TREE else None
