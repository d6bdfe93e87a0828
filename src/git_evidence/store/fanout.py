"""A map from hexadecimal keys to objects, stored in a tree with the fanout of git's notes.

The key `abcdef01…` is written at the path `ab/cd/ef01…`. Git itself picks a depth by the number of
notes, so a key is looked for at every depth.
"""

from collections.abc import Callable, Iterable, Iterator

from git_evidence.git.objects import (
    TREE,
    GitObject,
    ObjectStore,
    TreeEntries,
    is_file,
    read_commit,
    read_tree,
    write_tree,
)
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.records import is_object_id

FANOUT_DEPTH = 2  # the levels of folders above a file that git-evidence writes
MAX_KEY_LENGTH = 64
MAX_REVISITED_ENTRIES = 100_000  # in one walk, of folders that occur at more than one path

FanoutChanges = dict[str, tuple[bytes, str]]  # key: (mode, id)
Prefetch = Callable[[Iterable[str]], None]  # takes the ids of objects that are about to be read


class Fanout:
    """The map in the tree `root`, which is None for an empty map. Look-ups cache its folders."""

    def __init__(self, objects: ObjectStore, root: str | None) -> None:
        self.objects = objects
        self.root = root
        self._tree_cache: dict[str | None, TreeEntries] = {None: {}}
        self._prefetched: dict[str, list[str]] = {}

    @classmethod
    def from_target(cls, objects: ObjectStore, ref: str, target: GitObject | None) -> "Fanout":
        """Return the map in `target`, the object that `ref` points to, which must be a commit."""
        if target is None:
            return cls(objects, None)
        if commit := read_commit(objects, target.id):
            return cls(objects, commit.tree)
        raise EvidenceError(
            f"{ref} points to a {target.kind}, not a commit", Hint(git("reflog", ref))
        )

    @classmethod
    def load(cls, objects: ObjectStore, name: str | None) -> "Fanout":
        """Return the map at a ref or a commit id, or an empty map if there is no such commit."""
        return cls.from_target(objects, name or "", objects.read(name) if name else None)

    def get(self, key: str) -> list[str]:
        """Return the ids of the key's blobs. A merge can leave several, at different depths."""
        blobs = self._prefetched.get(key)
        return self._find([key], lambda ids: None)[key] if blobs is None else blobs

    def read_ahead(self, keys: Iterable[str], prefetch: Prefetch) -> None:
        """Look up many keys at once, calling `prefetch` for each level of folders and the blobs."""
        self._prefetched = self._find(keys, prefetch)
        prefetch(blob for blobs in self._prefetched.values() for blob in blobs)

    def _find(self, keys: Iterable[str], prefetch: Prefetch) -> dict[str, list[str]]:
        """Return the blobs of each key, by a breadth-first search."""
        blobs_by_key: dict[str, list[str]] = {key: [] for key in keys}
        level = [
            (self.root, key.encode(), blobs)
            for key, blobs in blobs_by_key.items()
            if self.root and key.isascii()  # a key may come from a record, and so be any text
        ]
        while level:
            prefetch(tree for tree, _, _ in level if tree not in self._tree_cache)
            next_level = []
            for tree, suffix, blobs in level:
                entries = self._entries(tree)
                if suffix in entries and is_file(entries[suffix][0]):
                    blobs.append(entries[suffix][1].hex())
                if folder := subtree(entries, suffix[:2]):
                    next_level.append((folder, suffix[2:], blobs))
            level = next_level
        return blobs_by_key

    def files(self) -> Iterator[str]:
        """Yield the id of every blob in the map, once each."""
        to_visit, seen = [self.root] if self.root else [], set()
        while to_visit:
            entries = read_tree(self.objects, to_visit.pop(), self.objects.size_guard)
            for mode, raw_id in entries.values():
                if raw_id not in seen:
                    seen.add(raw_id)
                    if mode == TREE:
                        to_visit.append(raw_id.hex())
                    elif is_file(mode):
                        yield raw_id.hex()

    def all_keys(self) -> set[str]:
        return set(self.differing_keys(Fanout(self.objects, None)))

    def differing_keys(self, other: "Fanout") -> Iterator[str]:
        """Yield the keys for which `other` lacks the same blob at the same depth."""
        to_visit = [(b"", self.root, other.root)]
        seen, revisited = set(), 0
        while to_visit:
            prefix, tree, other_tree = to_visit.pop()
            if tree == other_tree or len(prefix) >= MAX_KEY_LENGTH:
                continue
            # A few trees that each list the next many times can hold exponentially many keys.
            revisited += len(self._entries(tree)) if tree in seen else 0
            if revisited > MAX_REVISITED_ENTRIES:
                raise EvidenceError(f"the notes tree {self.root} repeats its folders endlessly")
            seen.add(tree)
            other_entries = other._entries(other_tree)
            for name, (mode, raw_id) in self._entries(tree).items() - other_entries.items():
                if mode == TREE and len(name) == 2:
                    to_visit.append((prefix + name, raw_id.hex(), subtree(other_entries, name)))
                elif is_file(mode) and is_object_id(key := (prefix + name).decode("latin-1")):
                    yield key

    def write(self, changes: FanoutChanges) -> str:
        """Write a copy of the map with these keys set, and return the id of its root tree.

        Each of the keys is removed from every depth but `FANOUT_DEPTH`.
        """
        encoded = {
            key.encode(): (mode, bytes.fromhex(object_id))
            for key, (mode, object_id) in changes.items()
        }
        return write_tree(self.objects, self._apply_changes(self.root, encoded, 0))

    def _apply_changes(self, tree: str | None, changes: TreeEntries, depth: int) -> TreeEntries:
        """Return a folder's entries with the changes made, having written its new subfolders."""
        entries = dict(self._entries(tree))
        changes_by_folder: dict[bytes, TreeEntries] = {}
        for suffix, entry in changes.items():
            entries.pop(suffix, None)
            if depth == FANOUT_DEPTH:
                entries[suffix] = entry
            if depth < FANOUT_DEPTH or subtree(entries, suffix[:2]):
                changes_by_folder.setdefault(suffix[:2], {})[suffix[2:]] = entry
        for name, folder_changes in changes_by_folder.items():
            if folder := self._apply_changes(subtree(entries, name), folder_changes, depth + 1):
                entries[name] = (TREE, bytes.fromhex(write_tree(self.objects, folder)))
            else:
                del entries[name]
        return entries

    def _entries(self, tree: str | None) -> TreeEntries:
        if tree and tree not in self._tree_cache:
            self._tree_cache[tree] = read_tree(self.objects, tree, self.objects.size_guard)
        return self._tree_cache[tree]


def commit_changes(
    repo: Repository,
    objects: ObjectStore,
    ref: str,
    message: str,
    changes_for: Callable[[Fanout], FanoutChanges],
) -> None:
    """Commit to `ref` the changes that `changes_for` returns for the ref's current map.

    If another writer moves the ref first, `changes_for` is called again with the new map.
    """
    # Imported here, to spare a hook that only reads.
    from git_evidence.git.refs import advance_ref
    from git_evidence.store.local_commits import write_local_commit

    def next_commit(old: GitObject | None) -> str | None:
        fanout = Fanout.from_target(objects, ref, old)
        if not (changes := changes_for(fanout)):
            return None
        tips = [old.id] if old else []
        return write_local_commit(repo, objects, fanout.write(changes), tips, message)

    advance_ref(repo, ref, next_commit)


def subtree(entries: TreeEntries, name: bytes) -> str | None:
    """Return the id of the folder with this name, or None if there is no such folder."""
    mode, raw_id = entries.get(name, (b"", b""))
    return raw_id.hex() if mode == TREE else None
