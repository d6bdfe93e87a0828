"""Squashes the local history of one of our refs, and keeps the commits that others have."""

import time
from collections.abc import Iterable, Sequence

from git_evidence.git.history import merge_bases, walk_commits
from git_evidence.git.objects import Commit, ObjectStore, write_commit
from git_evidence.git.repository import Repository
from git_evidence.store.union import PUBLISH_MESSAGE

MESSAGE = "Prune evidence"


def shared_history(repo: Repository, tip: str, remote_tips: Sequence[str]) -> list[Commit]:
    """Return the newest commits reachable from `tip` that another repository has.

    A commit that published something was pushed, from here or to here, so it counts even if none of
    `remote_tips` reaches it any more.
    """
    shared = [base for other in remote_tips for base in merge_bases(repo, tip, other)]
    local_commits = walk_commits(repo, [tip], remote_tips)
    shared += (commit for commit in local_commits if commit.title == PUBLISH_MESSAGE)
    if len(shared) < 2:
        return shared
    parents = {parent for commit in shared for parent in commit.parents}
    ancestors = {commit.id for commit in walk_commits(repo, parents)}
    return sorted({commit for commit in shared if commit.id not in ancestors})


def squash(
    repo: Repository, objects: ObjectStore, tip: str, tree: str, shared: Iterable[Commit]
) -> str:
    """Return the tip of the shortest history that ends in `tree` and descends from `shared`.

    That is `tip` itself if its history is already as short.
    """
    trees = {commit.id: commit.tree for commit in shared}
    parents = list(trees)
    if len(parents) == 1 and trees[parents[0]] == tree:
        return parents[0]
    local_trees = [commit.tree for commit in walk_commits(repo, [tip], parents)]
    if local_trees == [tree]:
        return tip
    return write_commit(objects, tree, parents, MESSAGE, int(time.time()))
