"""What the user's own refs reach, and how much `git gc` frees once ours let go of something."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from git_evidence.git.command import FSCK_HINT
from git_evidence.git.pending_objects import PendingObjects, packed
from git_evidence.git.history import rev_list
from git_evidence.git.objects import SUBMODULE, read_commit, read_tree
from git_evidence.git.unfinished import git_dirs
from git_evidence.git.repository import Repository
from git_evidence.model.refs import EVIDENCE_REFS, NOTES_REF

NOT_OURS = (f"--exclude={NOTES_REF}", f"--exclude={EVIDENCE_REFS}*", "--all")


class WorktreeHead(NamedTuple):
    path: str
    head: str  # empty before its first commit


def worktree_heads(repo: Repository) -> list[WorktreeHead]:
    """All worktrees, whether or not their folders are there."""
    heads = repo.worktree_heads()
    found = [WorktreeHead(path, head if head.strip("0") else "") for path, head in heads if head]
    if repo.has_worktree and repo.git_dir == repo.common_dir:  # git may list its git directory
        found[0] = found[0]._replace(path=repo.root)
    return found


def refs_below(repo: Repository, *prefixes: str) -> dict[str, str]:
    return _refs(repo.git.text("for-each-ref", "--format=%(refname) %(objectname)", *prefixes))


def _refs(listing: str) -> dict[str, str]:
    return {
        name: tip for name, _, tip in (line.partition(" ") for line in listing.split("\n")) if tip
    }


def user_tips(repo: Repository) -> set[str]:
    """Of every ref but ours, in any worktree; each HEAD; and each entry of the stash."""
    refs = refs_below(repo)
    tips = {
        tip for ref, tip in refs.items() if ref != NOTES_REF and not ref.startswith(EVIDENCE_REFS)
    }
    if "refs/stash" in refs:
        tips.update(repo.git.text("rev-list", "--walk-reflogs", "refs/stash", "--").split())
    for git_dir in git_dirs(repo):
        git = repo.git._replace(options=(f"--git-dir={git_dir}",))
        own = ("refs/bisect", "refs/worktree", "refs/rewritten")
        tips.update((git.text_or_none("for-each-ref", "--format=%(objectname)", *own) or "").split())
    return tips | {checkout.head for checkout in worktree_heads(repo) if checkout.head}


def stash_bases(repo: Repository) -> list[str]:
    """The commits on which work was stashed."""
    options = ("--walk-reflogs", "--no-commit-header", "--format=%P")
    entries = (repo.git.text_or_none("rev-list", *options, "refs/stash", "--") or "").splitlines()
    return [parents.partition(" ")[0] for parents in entries]


def trees_among(repo: Repository, tips: Iterable[str]) -> set[str]:
    """A tag may name a tree."""
    names = "".join(f"{tip}^{{}}\n" for tip in tips).encode()
    listed = repo.git.text("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=names)
    return {name for name, kind in _refs(listed).items() if kind == "tree"}


def space_freed(repo: Repository, draft: PendingObjects, before: set[str], after: set[str]) -> int:
    """In bytes, if refs of ours that are at `before` were at `after`, which may be drafts."""
    if before <= after:
        return 0
    had = set(_objects(repo, before))
    drafted, stored = _split(draft, after)
    logged = (repo.git.text_or_none("rev-list", "--walk-reflogs", *NOT_OURS) or "").split()
    gone = had - drafted
    gone.difference_update(_objects(repo, [*stored, *logged], *NOT_OURS, "--indexed-objects"))
    sizes = repo.git.text("cat-file", "--batch-check=%(objectsize:disk)", stdin=_lines(gone))
    new = (draft.objects[name] for name in drafted - had)
    added = sum(len(packed(one)) for one in new if one.kind != "commit")  # its time would show
    return max(0, sum(int(size) for size in sizes.split("\n") if size.isdigit()) - added)


def _split(draft: PendingObjects, tips: Iterable[str]) -> tuple[set[str], set[str]]:
    """The drafts that these reach, and the stored objects at which that ends."""
    seen, pending = set(), list(tips)
    while pending:
        if (name := pending.pop()) in seen:
            continue
        seen.add(name)
        if (one := draft.objects.get(name)) and one.kind == "tree":
            pending += (
                raw.hex() for mode, raw in read_tree(draft, name).values() if mode != SUBMODULE
            )
        elif one and (commit := read_commit(draft, name)):
            pending += [commit.tree, *commit.parents]
    return seen & draft.objects.keys(), seen - draft.objects.keys()


def _objects(repo: Repository, tips: Iterable[str], *options: str) -> Iterator[str]:
    lines = rev_list(repo, tips, ("--objects", "--no-object-names", *options), hint=FSCK_HINT)
    return (line.decode().rstrip() for line in lines)


def _lines(names: Iterable[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
