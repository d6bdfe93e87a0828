"""Compares what a run read outside its inputs with what a tree has at those paths."""

from functools import lru_cache, partial

from git_evidence.git.objects import (
    TREE,
    ObjectStore,
    entry_or_root,
    has_tree,
    read_shared_tree,
    shared_entry_at,
)
from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of
from git_evidence.model.paths import is_valid_text
from git_evidence.model.policy import Check, json_digest
from git_evidence.model.record_parts import Reads
from git_evidence.model.reuse import MAX_READ_PATHS, ReuseRules


def reuse_rules(repo: Repository, check: Check, tree: str) -> ReuseRules:
    """Return the rules for judging the check on this tree."""
    return ReuseRules(check, partial(_has_same_reads, repo, tree))


def reads_digest(objects: ObjectStore, reads: Reads, tree: str) -> str:
    """Hash what the tree has at the paths of `reads`. Receipts hold this, so its form is fixed."""
    return json_digest(
        [
            [[path, _state(objects, tree, path, kind)] for path in getattr(reads, kind)]
            for kind in ("files", "folders", "subtrees")
        ]
    )


def _has_same_reads(repo: Repository, judged_tree: str, reads: Reads, tree: str) -> bool | None:
    paths = [*reads.files, *reads.folders, *reads.subtrees]
    if len(paths) > MAX_READ_PATHS or not is_valid_text("".join(paths)):
        return False
    # A partial clone would ask its remote for a tree that it lacks.
    if paths and tree != judged_tree and (repo.is_partial or not has_tree(repo.objects, tree)):
        return None
    return reads_digest(repo.objects, reads, tree) == reads.digest


@lru_cache(maxsize=4 * MAX_READ_PATHS)  # a workspace's checks mostly read the same paths
def _state(objects: ObjectStore, tree: str, path: str, kind: str) -> str | None:
    if not (entry := entry_or_root(partial(shared_entry_at, objects), tree, path)):
        return None
    mode, entry_id = entry
    if kind == "files" or mode != TREE:
        return f"{mode.decode()} {entry_id}"
    return _names_digest(objects, entry_id) if kind == "folders" else _all_names(objects, entry_id)


@lru_cache(maxsize=1 << 16)
def _names_digest(objects: ObjectStore, tree: str) -> str:
    """Hash the names in a folder, each with its mode."""
    entries = read_shared_tree(objects, tree).items()
    return sha256_of(b"".join(b"%s %s\0" % (mode, name) for name, (mode, _) in entries))


@lru_cache(maxsize=1 << 16)
def _subfolders(objects: ObjectStore, tree: str) -> list[str]:
    entries = read_shared_tree(objects, tree).values()
    return [raw_id.hex() for mode, raw_id in entries if mode == TREE]


@lru_cache(maxsize=MAX_READ_PATHS)
def _all_names(objects: ObjectStore, tree: str) -> str:
    """Hash the names in a folder and in all below it, level by level."""
    digests, level = [], [tree]
    while level:
        below = []
        for folder in level:
            digests.append(_names_digest(objects, folder))
            below += _subfolders(objects, folder)
        level = below
    return sha256_of("".join(digests).encode())
