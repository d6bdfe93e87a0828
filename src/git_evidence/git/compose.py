"""Trees that are put together from parts, in an index of their own."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from git_evidence.git.command import Git, join_z
from git_evidence.git.objects import TREE, entry_finder
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import OPTIONS


@contextmanager
def own_index(repo: Repository) -> Iterator[Git]:
    with tempfile.TemporaryDirectory() as folder:
        env = {**repo.git.env, "GIT_INDEX_FILE": os.path.join(folder, "index")}
        yield Git(repo.git.cwd, env, OPTIONS)


def tree_of_files(repo: Repository, paths: Iterable[str]) -> str:
    """Just these files of the worktree, ignored ones too."""
    with own_index(repo) as git:
        git.run("update-index", "--add", "-z", "--stdin", stdin=join_z(list(paths)))
        return git.text("write-tree")


def tree_with_paths_from(repo: Repository, tree: str, source: str, paths: Iterable[str]) -> str:
    """`tree`, with these files as `source` has them or lacks them."""
    lines, entry_at = [], entry_finder(repo.objects)
    for path in paths:
        mode, object_id = entry_at(source, path) or (b"0", tree)
        lines.append(f"{'0' if mode == TREE else mode.decode()} {object_id}\t{path}")
    with own_index(repo) as git:
        git.run("read-tree", tree)
        git.run("update-index", "-z", "--index-info", stdin=join_z(sorted(lines)))
        return git.text("write-tree")
