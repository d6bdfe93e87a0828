"""Applies a model's patch to a frozen set's tree, or refuses the patch with a reason."""

import os
from collections.abc import Iterator
from pathlib import PurePosixPath

from git_evidence.git.command import GitError
from git_evidence.git.objects import TREE, EntryFinder, entry_finder, file_content, is_file
from git_evidence.git.outbox import OUTBOX
from git_evidence.git.patch import apply_patch
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.paths import is_plain_path
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import TrialStage
from git_evidence.patches.diff import DiffError, MismatchError, read_diff
from git_evidence.patches.drift import MAX_PATHS_SHOWN
from git_evidence.patches.frozen_set import FrozenSet
from git_evidence.patches.links import symlink_above

ASK_AGAIN = Hint(advice="ask for a new patch")


class TrialRefusal(EvidenceError):
    """A patch is refused. `stage` is the step at which its trial ended."""

    def __init__(self, stage: TrialStage, message: str, hint: Hint) -> None:
        super().__init__(message, hint)
        self.stage = stage


def patched_tree(repo: Repository, frozen: FrozenSet, base: str, patch: bytes) -> str:
    """Return the id of the tree `base` with the patch applied. Raises TrialRefusal."""
    entry_at = entry_finder(repo.objects)

    def content_of(path: str) -> bytes | None:
        return file_content(repo.objects, entry_at(base, path)) if is_plain_path(path) else None

    try:
        diff = read_diff(patch, content_of, repo.root)
    except DiffError as error:
        stage, hint = TrialStage.READ, Hint(advice=f"{ASK_AGAIN}, {error.advice}")
        if isinstance(error, MismatchError):
            _check_paths(repo, entry_at, frozen, base, {error.path: False})
            stage = TrialStage.APPLY
        raise TrialRefusal(stage, f"the patch {error}", hint) from None
    named = {path: path != file.old for file in diff.touched for path in file if path}
    _check_paths(repo, entry_at, frozen, base, named)
    try:
        tree = apply_patch(repo, base, diff.text, keep=True)
    except GitError as error:
        message = f"the patch does not apply: {error.message}"
        raise TrialRefusal(TrialStage.APPLY, message, ASK_AGAIN) from None
    # Check what git actually changed too, in case it read the headers differently.
    changes = repo.diff(base, tree)
    _check_paths(repo, entry_at, frozen, base, {change.path: not change.old for change in changes})
    if links := [c.path for c in changes if _is_link_or_submodule(entry_at, tree, c.path)]:
        message = f"the patch makes a link or a submodule: {join_truncated(links)}"
        raise TrialRefusal(TrialStage.PATHS, message, ASK_AGAIN)
    if not changes:
        raise TrialRefusal(TrialStage.APPLY, "the patch changes nothing", ASK_AGAIN)
    return tree


def tree_with_patch(repo: Repository, tree: str, reply: bytes) -> str | None:
    """Return the tree with the reply's patch, or None if it holds no patch that applies there."""
    try:
        return patched_tree(repo, FrozenSet(Check(None, ()), {}, tree=tree), tree, reply)
    except TrialRefusal:
        return None


def _check_paths(
    repo: Repository,
    entry_at: EntryFinder,
    frozen: FrozenSet,
    base: str,
    is_new_by_path: dict[str, bool],
) -> None:
    """Raise TrialRefusal if the patch may not touch some of these paths.

    `is_new_by_path` says for each path whether the patch creates that file.
    """
    forbidden = [
        f"{path} ({why})"
        for path, is_new in is_new_by_path.items()
        if (why := next(_objections(repo, entry_at, frozen, base, path, is_new), None))
    ]
    if forbidden:
        or_freeze = "" if frozen.tree else "; or freeze again, with --file or --new for those paths"
        message = f"the patch touches what it may not: {join_truncated(forbidden, MAX_PATHS_SHOWN)}"
        raise TrialRefusal(TrialStage.PATHS, message, Hint(advice=f"{ASK_AGAIN}{or_freeze}"))


def _objections(
    repo: Repository, entry_at: EntryFinder, frozen: FrozenSet, base: str, path: str, is_new: bool
) -> Iterator[str]:
    """Yield the reasons why a patch may not touch the path.

    The caller takes only the first reason, so each test may assume that the earlier tests passed.
    """
    if not is_plain_path(path):
        yield "in .git" if ".git" in path.lower().split("/") else "outside the tree"
    if path.split("/")[0].lower() == OUTBOX:
        yield "where receipts wait"
    if link := symlink_above(repo.root, path):
        yield f"beyond the link {link}"
    if _is_link_or_submodule(entry_at, base, path) or os.path.islink(f"{repo.root}/{path}"):
        yield "a link or a submodule"
    if entry_at(base, path):
        return
    for folder in map(str, PurePosixPath(path).parents[:-1]):
        if _is_link_or_submodule(entry_at, base, folder):
            yield f"in the submodule {folder}"
    if path not in frozen.new and not (frozen.tree and is_new):
        is_there = is_new or os.path.lexists(os.path.join(repo.root, path))
        yield "not frozen" if is_there else "not frozen: no such file, and paths start at the root"
    if os.path.lexists(os.path.join(repo.root, path)):
        yield "not frozen, and already there"


def _is_link_or_submodule(entry_at: EntryFinder, tree: str, path: str) -> bool:
    entry = entry_at(tree, path)
    return entry is not None and entry[0] != TREE and not is_file(entry[0])
