"""Whether the files on disk are still those of a frozen set."""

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

NAMED = 20


def hash_on_disk(root: str, path: str) -> str | None:
    """Of a link, that of its text. None where there is no file, or it lies beyond a link."""
    if link_above(root, path):
        return None
    if os.path.islink(file := os.path.join(root, path)):
        return hashlib.sha256(os.fsencode(os.readlink(file))).hexdigest()
    return hash_file(file) if os.path.isfile(file) else None


def link_above(root: str, path: str) -> str | None:
    while path := posixpath.dirname(path):
        if os.path.islink(os.path.join(root, path)):
            return path
    return None


def drift(root: str, frozen: FrozenSet) -> dict[str, str]:
    """What became of each path that is not as it was frozen."""
    now = {path: hash_on_disk(root, path) for path in frozen.files}
    return {
        **{
            path: "changed" if now[path] else "missing"
            for path in now
            if now[path] != frozen.files[path]
        },
        **{path: "no longer absent" for path in frozen.new if os.path.lexists(Path(root, path))},
    }


def compare_with_disk(root: str, found: Inspection) -> None:
    """For `inspect`, which needs no repository."""
    try:
        frozen = frozen_from(found.fields)
    except EvidenceError as error:
        found.problems.append(error.message)
        return
    if drifted := drift(root, frozen):
        found.unproven.append(f"the files here no longer match it: {in_words(drifted)}")
    else:
        found.remarks.append(f"the files here match it: {frozen.tree_sha256}")


def drift_in_snapshot(repo: Repository, frozen: FrozenSet, snapshot: str) -> dict[str, str]:
    """With what no hash of a file shows: modes, submodules, and files that are not checked out."""
    whole = stored_tree(repo, frozen)
    unhashed = {
        change.path: "changed" if change.new else "missing"
        for change in (repo.diff(whole, snapshot) if whole else [])
        if change.old and (change.path not in frozen.files or change.old == change.new)
    }
    return unhashed | drift(repo.root, frozen)


def stored_tree(repo: Repository, frozen: FrozenSet) -> str | None:
    return frozen.tree if frozen.tree and has_tree(repo.objects, frozen.tree) else None


def in_words(drifted: dict[str, str]) -> str:
    return join_truncated([f"{path} ({state})" for path, state in sorted(drifted.items())], NAMED)
