"""Detects drift: changes to a frozen set's files since they were frozen."""

import os
from pathlib import Path

from git_evidence.bundles.inspection import Inspection
from git_evidence.git.objects import SYMLINK, entry_finder, has_tree
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated
from git_evidence.patches.frozen_set import FrozenSet, frozen_from
from git_evidence.patches.links import hash_of_link_text, linked_file, symlink_above
from git_evidence.runner.capture import hash_file

MAX_PATHS_SHOWN = 20


def hash_on_disk(root: str, path: str) -> str | None:
    """Return the SHA-256 of a file, or of the file in the tree that a symlink leads to.

    Returns None if there is no such file, or if the path lies beyond a symlink.
    """
    file = os.path.join(root, linked_file(root, path) or path)
    if symlink_above(root, path) or os.path.islink(file) or not os.path.isfile(file):
        return None
    return hash_file(file)


def drift_on_disk(root: str, frozen: FrozenSet) -> dict[str, str]:
    """Map each path that has drifted to how, such as "changed" or "missing"."""
    drifted = {}
    for path, frozen_hash in frozen.files.items():
        if (text_hash := hash_of_link_text(root, path)) == frozen_hash:
            continue
        if (digest := hash_on_disk(root, path)) != frozen_hash:
            unreadable = "changed, or a link to no file in the tree" if text_hash else "missing"
            drifted[path] = "changed" if digest else unreadable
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

    That is a change to a mode, to a link, to a submodule, or to a file that is not checked out.
    """
    unhashed, entry_at = {}, entry_finder(repo.objects)
    if frozen_tree := stored_tree(repo, frozen):
        for change in repo.diff(frozen_tree, snapshot):
            entries = (entry_at(tree, change.path) for tree in (frozen_tree, snapshot))
            is_link = any(entry and entry[0] == SYMLINK for entry in entries)
            is_hashed = change.path in frozen.files and change.old != change.new and not is_link
            if change.old and not is_hashed:
                unhashed[change.path] = "changed" if change.new else "missing"
    return unhashed | drift_on_disk(repo.root, frozen)


def stored_tree(repo: Repository, frozen: FrozenSet) -> str | None:
    """Return the frozen tree's id, if a whole snapshot was frozen and this repository has it."""
    return frozen.tree if frozen.tree and has_tree(repo.objects, frozen.tree) else None


def describe_drift(drifted: dict[str, str]) -> str:
    entries = [f"{path} ({state})" for path, state in sorted(drifted.items())]
    return join_truncated(entries, MAX_PATHS_SHOWN)
