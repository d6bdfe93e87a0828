"""Finds what the user's own refs reach, and how much `git gc` could free after `prune`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from git_evidence.git.command import FSCK_HINT, join_lines
from git_evidence.git.history import rev_list
from git_evidence.git.objects import SUBMODULE, read_commit, read_tree
from git_evidence.git.pending_objects import PendingObjects, pack_entry
from git_evidence.git.refs import refs_below
from git_evidence.git.repository import Repository
from git_evidence.git.unfinished import worktree_git_dirs
from git_evidence.model.refs import EVIDENCE_REFS, NOTES_REF

ALL_USER_REFS = (f"--exclude={NOTES_REF}", f"--exclude={EVIDENCE_REFS}*", "--all")  # for rev-list
PER_WORKTREE_REFS = ("refs/bisect", "refs/worktree", "refs/rewritten")


class WorktreeHead(NamedTuple):
    path: str
    head: str  # empty before the first commit


def worktree_heads(repo: Repository) -> list[WorktreeHead]:
    """List all worktrees, even those whose folders are gone."""
    heads = repo.worktree_heads()
    listed = [WorktreeHead(path, head if head.strip("0") else "") for path, head in heads if head]
    # For the main worktree, git may list the git directory in place of the root.
    if repo.has_worktree and repo.git_dir == repo.common_dir:
        listed[0] = listed[0]._replace(path=repo.root)
    return listed


def user_tips(repo: Repository) -> set[str]:
    """Return the ids of all refs but the evidence's, all HEADs and all stashes, in any worktree."""
    refs = refs_below(repo)
    tips = {
        tip for ref, tip in refs.items() if ref != NOTES_REF and not ref.startswith(EVIDENCE_REFS)
    }
    if "refs/stash" in refs:
        tips.update(repo.git.text("rev-list", "--walk-reflogs", "refs/stash", "--").split())
    for git_dir in worktree_git_dirs(repo):
        git = repo.git.with_options(f"--git-dir={git_dir}")
        listing = git.text_or_none("for-each-ref", "--format=%(objectname)", *PER_WORKTREE_REFS)
        tips.update((listing or "").split())
    return tips | {worktree.head for worktree in worktree_heads(repo) if worktree.head}


def stash_bases(repo: Repository) -> list[str]:
    """Return the commits on which work was stashed."""
    options = ("--walk-reflogs", "--no-commit-header", "--format=%P")
    entries = (repo.git.text_or_none("rev-list", *options, "refs/stash", "--") or "").splitlines()
    return [parents.partition(" ")[0] for parents in entries]


def trees_among(repo: Repository, tips: Iterable[str]) -> set[str]:
    """Return the trees that these ids name, directly or through a tag."""
    peeled = join_lines(f"{tip}^{{}}" for tip in tips)
    listing = repo.git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=peeled)
    return {line.removesuffix(" tree") for line in listing.split("\n") if line.endswith(" tree")}


def space_freed(
    repo: Repository, pending: PendingObjects, old_tips: set[str], new_tips: set[str]
) -> int:
    """Return the bytes that gc could free if the evidence refs moved from `old_tips` to `new_tips`.

    The new tips may be pending objects.
    """
    if old_tips <= new_tips:
        return 0
    old_objects = set(_reachable_objects(repo, old_tips))
    pending_ids, stored_ids = _walk_pending(pending, new_tips)
    in_reflogs = (repo.git.text_or_none("rev-list", "--walk-reflogs", *ALL_USER_REFS) or "").split()
    freed = old_objects - pending_ids
    freed.difference_update(
        _reachable_objects(repo, [*stored_ids, *in_reflogs], *ALL_USER_REFS, "--indexed-objects")
    )
    sizes = repo.git.text("cat-file", "--batch-check=%(objectsize:disk)", stdin=join_lines(freed))
    freed_bytes = sum(int(size) for size in sizes.split("\n") if size.isdigit())
    added = (pending.objects[object_id] for object_id in pending_ids - old_objects)
    # Commits are left out, since their compressed size varies with their timestamp.
    added_bytes = sum(len(pack_entry(new)) for new in added if new.kind != "commit")
    return max(0, freed_bytes - added_bytes)


def _walk_pending(pending: PendingObjects, tips: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the pending objects that the tips reach, and the stored ones where that walk stops."""
    seen, to_visit = set(), list(tips)
    while to_visit:
        if (object_id := to_visit.pop()) in seen:
            continue
        seen.add(object_id)
        if (new := pending.objects.get(object_id)) and new.kind == "tree":
            entries = read_tree(pending, object_id).values()
            to_visit += (raw_id.hex() for mode, raw_id in entries if mode != SUBMODULE)
        elif new and (commit := read_commit(pending, object_id)):
            to_visit += [commit.tree, *commit.parents]
    return seen & pending.objects.keys(), seen - pending.objects.keys()


def _reachable_objects(repo: Repository, tips: Iterable[str], *options: str) -> Iterator[str]:
    lines = rev_list(repo, tips, ("--objects", "--no-object-names", *options), hint=FSCK_HINT)
    return (line.decode().rstrip() for line in lines)
