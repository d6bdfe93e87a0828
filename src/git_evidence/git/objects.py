"""The narrow interface to git's objects, and the two formats that we read and write."""

import os
import re
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, Protocol

from git_evidence.git.command import FSCK_HINT
from git_evidence.git.size_limit import SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import is_object_id

TREE = b"40000"
FILE = b"100644"
SUBMODULE = b"160000"

TreeEntries = dict[bytes, tuple[bytes, bytes]]  # name: (mode, binary id)
EntryFinder = Callable[[str, str], tuple[bytes, str] | None]  # from a tree and a path


class GitObject(NamedTuple):
    id: str
    kind: str
    data: bytes


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    title: str


class ObjectStore(Protocol):
    #: The repository's limit for what anyone can push: notes and artifacts.
    size_guard: SizeGuard

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        """The object with this full id, or that this full ref name points to."""

    def write(self, kind: str, data: bytes) -> str:
        """Stores an object and gives its id."""


def is_file(mode: bytes) -> bool:
    return mode.startswith(b"100")


def require_object(
    objects: ObjectStore, object_id: str, size_guard: SizeGuard | None = None
) -> GitObject:
    found = objects.read(object_id, size_guard)
    if found is None:
        raise EvidenceError(f"object {object_id} is missing from this repository", FSCK_HINT)
    return found


def has_tree(objects: ObjectStore, tree_id: str) -> bool:
    found = objects.read(tree_id)
    return found is not None and found.kind == "tree"


def read_commit(objects: ObjectStore, name: str) -> Commit | None:
    """The commit that `name` peels to, if it is here and is one."""
    found = objects.read(name)
    while found and found.kind == "tag":
        found = objects.read(found.data.split(None, 2)[1].decode())
    if not found or found.kind != "commit":
        return None
    header, _, message = found.data.decode(errors="replace").partition("\n\n")
    lines = header.split("\n")
    parents = tuple(line[7:] for line in lines if line.startswith("parent "))
    return Commit(found.id, lines[0][5:], parents, message.lstrip().partition("\n")[0])


def commit_by_id(objects: ObjectStore, text: str) -> Commit | None:
    """By what a record says, which is taken only as an id."""
    return read_commit(objects, text) if is_object_id(text) else None


def read_tree(
    objects: ObjectStore, tree_id: str, size_guard: SizeGuard | None = None
) -> TreeEntries:
    found = _entry_pattern(len(tree_id)).findall(require_object(objects, tree_id, size_guard).data)
    return {name: (mode.lstrip(b"0"), raw_id) for mode, name, raw_id in found}


def find_entry(objects: ObjectStore, tree_id: str, name: bytes) -> tuple[bytes, bytes] | None:
    """Stops early, which matters in a root of very many files: names with a dot sort first."""
    for entry in _entry_pattern(len(tree_id)).finditer(require_object(objects, tree_id).data):
        if entry[2] == name:
            return entry[1], entry[3]
        if entry[2][0] > name[0]:
            break
    return None


def entry_at(objects: ObjectStore, tree_id: str, path: str) -> tuple[bytes, str] | None:
    """The mode and the id of what a tree has at this path."""
    return _follow(partial(find_entry, objects), tree_id, path)


def entry_finder(objects: ObjectStore) -> EntryFinder:
    """`entry_at` for many paths: it reads each folder once."""
    listed = cache(partial(read_tree, objects))
    return partial(_follow, lambda tree, name: listed(tree).get(name))


def _follow(
    find: Callable[[str, bytes], tuple[bytes, bytes] | None], tree_id: str, path: str
) -> tuple[bytes, str] | None:
    mode, found = TREE, tree_id
    for name in path.split("/"):
        if mode != TREE or not (entry := find(found, os.fsencode(name))):
            return None
        mode, found = entry[0].lstrip(b"0"), entry[1].hex()
    return mode, found


@cache
def _entry_pattern(digits: int) -> re.Pattern[bytes]:
    return re.compile(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (digits // 2))


def write_tree(objects: ObjectStore, entries: TreeEntries) -> str:
    return objects.write("tree", format_tree(entries))


def format_tree(entries: TreeEntries) -> bytes:
    names = sorted(entries, key=lambda name: name + b"/" if entries[name][0] == TREE else name)
    return b"".join(b"%s %s\0%s" % (entries[name][0], name, entries[name][1]) for name in names)


def object_format(like: str) -> str:
    """Of the repository that has this id."""
    return "sha1" if len(like) == 40 else "sha256"


def object_id(kind: str, data: bytes, like: str) -> str:
    import hashlib

    header = f"{kind} {len(data)}\0".encode()
    return hashlib.new(object_format(like), header + data).hexdigest()


def empty_tree(like: str) -> str:
    """Git knows it without storing it."""
    return object_id("tree", b"", like)


def tree_of(commit: Commit | None, like: str) -> str:
    """Before the first commit, the empty one."""
    return commit.tree if commit else empty_tree(like)


def write_commit(
    objects: ObjectStore,
    tree: str,
    parent: str | None,
    message: str,
    at: int,
    merged: str | None = None,
) -> str:
    """A commit under the product's own name, so that no git identity is needed."""
    who = f"git-evidence <git-evidence@localhost> {at} +0000"
    parents = "".join(f"parent {one}\n" for one in (parent, merged) if one)
    text = f"tree {tree}\n{parents}author {who}\ncommitter {who}\n\n{message}\n"
    return objects.write("commit", text.encode())
