"""Cuts the local history off one of our refs, and keeps what is known to be shared."""

import time
from collections.abc import Iterable, Sequence

from git_evidence.git.history import merge_bases, walk_commits
from git_evidence.git.objects import Commit, ObjectStore, write_commit
from git_evidence.git.repository import Repository
from git_evidence.store.union import PUBLISH_MESSAGE

MESSAGE = "Prune evidence"


def shared_history(repo: Repository, tip: str, seen: Sequence[str]) -> list[Commit]:
    """The newest commits below `tip` that another repository has.

    `seen` are the remotes' tips. A commit that published something was pushed, from here or to
    here, whether or not one of those still reaches it.
    """
    found = [base for other in seen for base in merge_bases(repo, tip, other)]
    found += (
        commit for commit in walk_commits(repo, [tip], seen) if commit.title == PUBLISH_MESSAGE
    )
    if len(found) < 2:
        return found
    below = {
        commit.id for commit in walk_commits(repo, {p for commit in found for p in commit.parents})
    }
    return sorted({commit for commit in found if commit.id not in below})


def squashed(
    repo: Repository, objects: ObjectStore, tip: str, tree: str, shared: Iterable[Commit]
) -> str:
    """The shortest history that has this tree and descends from `shared`: `tip`, if it is that."""
    trees = {commit.id: commit.tree for commit in shared}
    parents = list(trees)
    if len(parents) == 1 and trees[parents[0]] == tree:
        return parents[0]
    own = [commit.tree for commit in walk_commits(repo, [tip], parents)]
    if set(own) == {tree} and len(own) <= max(1, len(parents) - 1):
        return tip
    now = int(time.time())
    first, second, *_ = [*parents, None, None]
    new = write_commit(objects, tree, first, MESSAGE, now, second)
    for other in parents[2:]:
        new = write_commit(objects, tree, new, MESSAGE, now, other)
    return new
