"""Detects drift: changes to a frozen set's files since they were frozen."""

import hashlib
import os
import posixpath
from pathlib import Path

from git_evidence.bundles.inspection import Inspection
from git_evidence.git.objects import has_tree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated
from git_evidence.patches.frozen_set import FrozenSet, frozen_from
from git_evidence.runner.capture import hash_file

MAX_PATHS_SHOWN = 20


def hash_on_disk(root: str, path: str) -> str | None:
    """Return a file's SHA-256, or None if the file is missing or lies beyond a symlink.

    A symlink's own hash is that of its target's name.
    """
    if symlink_above(root, path):
        return None
    if os.path.islink(file := os.path.join(root, path)):
        return hashlib.sha256(os.fsencode(os.readlink(file))).hexdigest()
    return hash_file(file) if os.path.isfile(file) else None


def symlink_above(root: str, path: str) -> str | None:
    """Return the nearest of the path's parent folders that is a symlink, if there is any."""
    while path := posixpath.dirname(path):
        if os.path.islink(os.path.join(root, path)):
            return path
    return None


def drift_on_disk(root: str, frozen: FrozenSet) -> dict[str, str]:
    """Map each path that has drifted to "changed", "missing" or "no longer absent"."""
    drifted = {}
    for path, frozen_hash in frozen.files.items():
        if (digest := hash_on_disk(root, path)) != frozen_hash:
            drifted[path] = "changed" if digest else "missing"
    created = [path for path in frozen.new if os.path.lexists(Path(root, path))]
    return drifted | dict.fromkeys(created, "no longer absent")


def compare_with_disk(root: str, inspection: Inspection) -> None:
    """Add to an inspection whether the files match the frozen set. This needs no repository."""
    try:
        frozen = frozen_from(inspection.fields)
    except EvidenceError as error:
        inspection.problems.append(error.message)
        return
    if drifted := drift_on_disk(root, frozen):
        inspection.unproven.append(f"the files here no longer match it: {describe_drift(drifted)}")
    else:
        inspection.remarks.append(f"the files here match it: {frozen.tree_sha256}")


def drift_in_snapshot(repo: Repository, frozen: FrozenSet, snapshot: str) -> dict[str, str]:
    """Return the drift on disk, and also the drift that no file's hash shows.

    That is a change to a mode, to a submodule, or to a file that is not checked out.
    """
    frozen_tree = stored_tree(repo, frozen)
    unhashed = {
        change.path: "changed" if change.new else "missing"
        for change in (repo.diff(frozen_tree, snapshot) if frozen_tree else [])
        if change.old and (change.path not in frozen.files or change.old == change.new)
    }
    return unhashed | drift_on_disk(repo.root, frozen)


def stored_tree(repo: Repository, frozen: FrozenSet) -> str | None:
    """Return the frozen tree's id, if a whole snapshot was frozen and this repository has it."""
    return frozen.tree if frozen.tree and has_tree(repo.objects, frozen.tree) else None


def describe_drift(drifted: dict[str, str]) -> str:
    entries = [f"{path} ({state})" for path, state in sorted(drifted.items())]
    return join_truncated(entries, MAX_PATHS_SHOWN)
