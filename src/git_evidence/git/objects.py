"""The interface to git's objects, and the code that parses and formats trees and commits.

A function with a `sample_id` takes any object id of the repository, whose length tells SHA-1 from
SHA-256.
"""

import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, lru_cache, partial
from typing import NamedTuple, Protocol

from git_evidence.git.command import FSCK_HINT
from git_evidence.git.size_limit import SizeGuard
from git_evidence.model.digest import sha1_of, sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import is_object_id

# The modes of tree entries.
TREE = b"40000"
FILE = b"100644"
SYMLINK = b"120000"
SUBMODULE = b"160000"

TreeEntries = dict[bytes, tuple[bytes, bytes]]  # name: (mode, binary id)
EntryFinder = Callable[[str, str], tuple[bytes, str] | None]  # (tree, path) -> (mode, id)


class GitObject(NamedTuple):
    id: str
    kind: str  # blob, tree, commit or tag
    data: bytes


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    title: str


class ObjectStore(Hashable, Protocol):
    #: The repository's size limit for what anyone can push: notes and artifacts.
    size_guard: SizeGuard

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        """Return the object with this full id or full ref name, or None if there is none."""

    def write(self, kind: str, data: bytes) -> str:
        """Store an object and return its id."""


def is_file(mode: bytes) -> bool:
    """Return whether the mode is that of a regular file, executable or not."""
    return mode.startswith(b"100")


def require_object(
    objects: ObjectStore, object_id: str, size_guard: SizeGuard | None = None
) -> GitObject:
    """Return the object, or raise if it is missing."""
    git_object = objects.read(object_id, size_guard)
    if git_object is None:
        raise EvidenceError(f"object {object_id} is missing from this repository", FSCK_HINT)
    return git_object


def has_tree(objects: ObjectStore, tree_id: str) -> bool:
    git_object = objects.read(tree_id)
    return git_object is not None and git_object.kind == "tree"


def read_commit(objects: ObjectStore, name: str) -> Commit | None:
    """Return the commit that an id or a ref leads to through any tags, or None if there is none."""
    git_object = objects.read(name)
    while git_object and git_object.kind == "tag":
        git_object = objects.read(git_object.data.split(None, 2)[1].decode())
    if not git_object or git_object.kind != "commit":
        return None
    header, _, message = git_object.data.decode(errors="replace").partition("\n\n")
    lines = header.split("\n")
    tree = lines[0].removeprefix("tree ")
    parents = tuple(line.removeprefix("parent ") for line in lines if line.startswith("parent "))
    return Commit(git_object.id, tree, parents, message.lstrip().partition("\n")[0])


def commit_by_id(objects: ObjectStore, text: str) -> Commit | None:
    """Return the commit that a record names. Anyone may write a record, so only an id counts."""
    return read_commit(objects, text) if is_object_id(text) else None


def read_tree(
    objects: ObjectStore, tree_id: str, size_guard: SizeGuard | None = None
) -> TreeEntries:
    data = require_object(objects, tree_id, size_guard).data
    entries = _entry_pattern(len(tree_id)).findall(data)
    return {name: (mode.lstrip(b"0"), raw_id) for mode, name, raw_id in entries}


@lru_cache(maxsize=256)
def read_shared_tree(objects: ObjectStore, tree_id: str) -> Mapping[bytes, tuple[bytes, bytes]]:
    """Return a tree's entries from a cache, since many checks look at the same few folders."""
    return read_tree(objects, tree_id)


def shared_entry_at(objects: ObjectStore, tree_id: str, path: str) -> tuple[bytes, str] | None:
    """Return what `entry_at` would, through the cache of `read_shared_tree`."""
    return _follow_path(lambda tree, name: read_shared_tree(objects, tree).get(name), tree_id, path)


def find_entry(objects: ObjectStore, tree_id: str, name: bytes) -> tuple[bytes, bytes] | None:
    """Return the mode and the binary id of one entry of a tree, or None if it has no such name.

    The search stops early, which matters in a root of very many files: dotfiles sort first.
    """
    for entry in _entry_pattern(len(tree_id)).finditer(require_object(objects, tree_id).data):
        mode, entry_name, raw_id = entry.groups()
        if entry_name == name:
            return mode, raw_id
        if entry_name[0] > name[0]:
            break
    return None


def entry_at(objects: ObjectStore, tree_id: str, path: str) -> tuple[bytes, str] | None:
    """Return the mode and the id of what a tree has at this path, or None if it has nothing."""
    return _follow_path(partial(find_entry, objects), tree_id, path)


def file_content(objects: ObjectStore, entry: tuple[bytes, str] | None) -> bytes | None:
    """Return the content of what `entry_at` found, or None unless that is a regular file."""
    return require_object(objects, entry[1]).data if entry and is_file(entry[0]) else None


def entry_finder(objects: ObjectStore) -> EntryFinder:
    """Return a function like `entry_at` for many paths, which reads each folder only once."""
    cached_tree = cache(partial(read_tree, objects))
    return partial(_follow_path, lambda tree, name: cached_tree(tree).get(name))


def entry_or_root(find: EntryFinder, tree_id: str, path: str) -> tuple[bytes, str] | None:
    """Return what `find` does, for a path that may end in a slash. "" and "." are the root."""
    path = path.removesuffix("/")
    return (TREE, tree_id) if path in ("", ".") else find(tree_id, path)


def _follow_path(
    find: Callable[[str, bytes], tuple[bytes, bytes] | None], tree_id: str, path: str
) -> tuple[bytes, str] | None:
    mode, entry_id = TREE, tree_id
    for name in path.split("/"):
        if mode != TREE or not (entry := find(entry_id, os.fsencode(name))):
            return None
        mode, entry_id = entry[0].lstrip(b"0"), entry[1].hex()
    return mode, entry_id


@cache
def _entry_pattern(id_length: int) -> re.Pattern[bytes]:
    """Return the pattern of one entry in a tree object: its mode, its name and its binary id."""
    return re.compile(rb"(?s)(\d+) ([^\0]+)\0(.{%d})" % (id_length // 2))


def write_tree(objects: ObjectStore, entries: TreeEntries) -> str:
    return objects.write("tree", format_tree(entries))


def format_tree(entries: TreeEntries) -> bytes:
    """Return the content of a tree object. Git sorts a folder as if its name ended in a slash."""
    names = sorted(entries, key=lambda name: name + b"/" if entries[name][0] == TREE else name)
    return b"".join(b"%s %s\0%s" % (entries[name][0], name, entries[name][1]) for name in names)


def object_format(sample_id: str) -> str:
    """Return the name of the hash function of the repository that has this id."""
    return "sha1" if len(sample_id) == 40 else "sha256"


def object_id(kind: str, data: bytes, sample_id: str) -> str:
    """Return the id that git would give this object, without storing it."""
    hash_of = sha1_of if object_format(sample_id) == "sha1" else sha256_of
    return hash_of(f"{kind} {len(data)}\0".encode() + data)


def empty_tree(sample_id: str) -> str:
    """Return the id of the empty tree, which git knows without storing it."""
    return object_id("tree", b"", sample_id)


def tree_of(commit: Commit | None, sample_id: str) -> str:
    """Return the commit's tree, or the empty tree if there is no commit yet."""
    return commit.tree if commit else empty_tree(sample_id)


def write_commit(
    objects: ObjectStore,
    tree: str,
    parents: Sequence[str],
    message: str,
    unix_time: int,
    mail_domain: str = "localhost",
) -> str:
    """Store a commit and return its id. Its author is git-evidence, so no identity is needed."""
    author = f"git-evidence <git-evidence@{mail_domain}> {unix_time} +0000"
    parent_lines = "".join(f"parent {commit}\n" for commit in parents)
    text = f"tree {tree}\n{parent_lines}author {author}\ncommitter {author}\n\n{message}\n"
    return objects.write("commit", text.encode())
