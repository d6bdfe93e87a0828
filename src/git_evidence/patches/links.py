"""How a frozen set hashes its symlinks, and what a copy holds in their place.

A link to a file in the tree has the hash of that file's content, as `sha256sum` gives it. Any
other link has the hash of its text, which is what earlier releases gave every link.
"""

import hashlib
import os
import posixpath
from collections.abc import Mapping

from git_evidence.git.compose import tree_of_files, tree_with_entries
from git_evidence.git.objects import SYMLINK, entry_at
from git_evidence.git.repository import Repository
from git_evidence.model.paths import is_plain_path


def symlink_above(root: str, path: str) -> str | None:
    """Return the nearest of the path's parent folders that is a symlink, if there is any."""
    while path := posixpath.dirname(path):
        if os.path.islink(os.path.join(root, path)):
            return path
    return None


def linked_file(root: str, path: str) -> str | None:
    """Return the path of the regular file that a link leads to, if that is inside the tree."""
    if not os.path.islink(link := os.path.join(root, path)):
        return None
    target = os.path.relpath(os.path.realpath(link), os.path.realpath(root))
    return target if is_plain_path(target) and os.path.isfile(link) else None


def hash_of_link_text(root: str, path: str) -> str | None:
    """Return the SHA-256 of a link's own text, or None if the path is no link in the tree."""
    if not os.path.islink(link := os.path.join(root, path)) or symlink_above(root, path):
        return None
    return hashlib.sha256(os.fsencode(os.readlink(link))).hexdigest()


def tree_of_frozen_files(repo: Repository, files: Mapping[str, str]) -> str:
    """Store a tree of just these files, which must match their hashes, and return its id.

    A link that was hashed by content gives that content in a copy too: it leads straight to its
    target if that is frozen, and is otherwise replaced by the target's content.
    """
    tree, entries = tree_of_files(repo, files), {}
    for path, digest in files.items():
        target = linked_file(repo.root, path)
        if not target or digest == hash_of_link_text(repo.root, path):
            continue
        if target in files:
            text = posixpath.relpath(f"/{target}", posixpath.dirname(f"/{path}"))
            entries[path] = SYMLINK, repo.objects.write("blob", os.fsencode(text))
        elif entry := entry_at(repo.objects, tree_of_files(repo, [target]), target):
            entries[path] = entry
    return tree_with_entries(repo, tree, entries) if entries else tree
