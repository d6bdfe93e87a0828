"""Builds trees from chosen files, in a temporary index."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from git_evidence.git.command import Git, join_z
from git_evidence.git.objects import TREE, entry_finder
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import PRIVATE_INDEX_OPTIONS


@contextmanager
def temporary_index(repo: Repository) -> Iterator[Git]:
    """Yield a `Git` that uses a new, empty index in place of the user's."""
    with tempfile.TemporaryDirectory() as folder:
        env = {**repo.git.env, "GIT_INDEX_FILE": os.path.join(folder, "index")}
        yield Git(repo.git.cwd, env, PRIVATE_INDEX_OPTIONS)


def tree_of_files(repo: Repository, paths: Iterable[str]) -> str:
    """Store a tree of just these worktree files, even ignored ones, and return its id."""
    with temporary_index(repo) as git:
        git.run("update-index", "--add", "-z", "--stdin", stdin=join_z(paths))
        return git.text("write-tree")


def tree_with_paths_from(repo: Repository, tree: str, source: str, paths: Iterable[str]) -> str:
    """Store `tree` with these files taken from the tree `source`, and return the new id.

    A file that `source` lacks is removed.
    """
    find_entry = entry_finder(repo.objects)
    return tree_with_entries(repo, tree, {path: find_entry(source, path) for path in paths})


def tree_with_entries(
    repo: Repository, tree: str, entries: Mapping[str, tuple[bytes, str] | None]
) -> str:
    """Store `tree` with this mode and id at each path, or nothing there, and return the new id."""
    lines = []
    for path, entry in entries.items():
        mode, object_id = entry or (b"0", tree)  # mode 0 removes, with any id
        lines.append(f"{'0' if mode == TREE else mode.decode()} {object_id}\t{path}")
    with temporary_index(repo) as git:
        git.run("read-tree", tree)
        git.run("update-index", "-z", "--index-info", stdin=join_z(sorted(lines)))
        return git.text("write-tree")
