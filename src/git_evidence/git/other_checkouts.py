"""Finds another checkout of the same project, and compares its files with a tree."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from git_evidence.git.excludes import tool_folder
from git_evidence.git.history import rev_list
from git_evidence.git.objects import TREE, ObjectStore, entry_at, entry_or_root, read_tree
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import take_snapshot
from git_evidence.model.errors import EvidenceError

Entry = tuple[bytes, str] | None  # a mode and an id


def other_checkout_holding(repo: Repository, path: str, own_root: str) -> str | None:
    """Return the root of the worktree or clone of `repo` that holds a path, unless it is ours."""
    for folder in map(str, (Path(path), *Path(path).parents)):
        if folder == own_root:
            break
        if os.path.exists(os.path.join(folder, ".git")) and _shares_history(repo, folder):
            return folder
    return None


def differing_paths(repo: Repository, tree: str, root: str, paths: Sequence[str]) -> list[str]:
    """Return those of the paths whose files in the checkout at `root` are not the tree's.

    A clone may be another project that began as a copy of this one. So there, only paths that the
    tree has too are compared.
    """
    with (
        Repository(root, repo.outside_env) as other,
        take_snapshot(other, lambda untracked: (), only_to_judge=True) as snapshot,
    ):
        is_worktree = os.path.samefile(other.common_dir, repo.common_dir)
        differing = []
        for path in paths:
            ours, theirs = _entry(repo, tree, path), _entry(other, snapshot.tree, path)
            if ours == theirs or not theirs or not (ours or is_worktree):
                continue
            if set(_files(repo.objects, path, ours)) != set(_files(other.objects, path, theirs)):
                differing.append(path)
        return differing


def _shares_history(repo: Repository, root: str) -> bool:
    """Return whether either repository has a commit that the other's history starts with."""
    if root in repo.worktrees:
        return True
    try:
        with Repository(root, repo.outside_env) as other:
            return _has_start_of(repo, other) or _has_start_of(other, repo)
    except EvidenceError:  # git does not take it for a repository, or for one of this user's
        return False


def _has_start_of(repo: Repository, other: Repository) -> bool:
    starts = [line.decode().strip() for line in rev_list(other, ["HEAD"], ["--max-parents=0"])]
    return bool(list(rev_list(repo, starts, ["--no-walk"])))


def _entry(repo: Repository, tree: str, path: str) -> Entry:
    return entry_or_root(partial(entry_at, repo.objects), tree, path)


def _files(objects: ObjectStore, path: str, entry: Entry) -> Iterator[tuple[str, str]]:
    """Yield the path and the id of each file at or below an entry, without tools' caches."""
    if entry and entry[0] != TREE:
        yield path, entry[1]
    elif entry and not tool_folder(f"{path}/"):
        for name, (mode, raw_id) in read_tree(objects, entry[1]).items():
            yield from _files(objects, f"{path}/{os.fsdecode(name)}", (mode, raw_id.hex()))
