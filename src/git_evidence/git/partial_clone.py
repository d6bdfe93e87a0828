"""Fetches in batches what a partial clone lacks, since git opens a connection for each object.

In a complete clone, nothing here starts a process.
"""

from collections.abc import Iterable
from contextlib import suppress

from git_evidence.git.command import GitError, join_lines
from git_evidence.git.history import rev_list
from git_evidence.git.objects import read_commit
from git_evidence.git.remote import git_for_fetching, remote_names
from git_evidence.git.repository import Repository


def absent_objects(repo: Repository, ids: Iterable[str]) -> set[str]:
    """Return those of these trees and blobs that a partial clone lacks, and fetch none."""
    return _absent(repo, ids, "--filter=tree:0")


def fetch_blobs(repo: Repository, blobs: Iterable[str]) -> None:
    """Fetch the blobs that are absent, on one connection."""
    _fetch(repo, absent_objects(repo, blobs))


def fetch_trees(repo: Repository, trees: Iterable[str]) -> None:
    """Fetch all that is absent of these trees but their files, on one connection."""
    filters = (value for key, value in repo.config.items() if key.endswith(".partialclonefilter"))
    # Walking every folder of a large project is slow, and a blobless clone has them all.
    if not all(name.startswith("blob:") for name in filters):
        _fetch(repo, _absent(repo, trees, "--filter=blob:none"))


def fetch_files_of(repo: Repository, *refs: str | None) -> None:
    """Fetch all that is absent of the trees of these refs or commits, on two connections."""
    if repo.is_partial:
        trees = [tip.tree for ref in refs if ref and (tip := read_commit(repo.objects, ref))]
        if _fetch(repo, _absent(repo, trees)):  # a folder comes without its files
            _fetch(repo, _absent(repo, trees))


def _absent(repo: Repository, ids: Iterable[str], *options: str) -> set[str]:
    """Return what is absent among these objects, and below them as far as the options select."""
    if not (repo.is_partial and (wanted := set(ids))):
        return set()
    lines = rev_list(repo, wanted, ("--objects", "--no-object-names", *options), missing="print")
    listed = {line.decode().strip() for line in lines}
    return (wanted - listed) | {name[1:] for name in listed if name.startswith("?")}


def _fetch(repo: Repository, ids: set[str]) -> bool:
    """Fetch the objects, and return whether any came. A failure shows when one of them is read.

    `pack-objects` asks for all that it lacks at once, by git's own rules: it tries each promisor
    remote, and obeys GIT_NO_LAZY_FETCH. The pack that it prints is of no use.
    """
    with suppress(GitError):
        if ids:
            promisors = (n for n in remote_names(repo) if f"remote.{n}.promisor" in repo.config)
            git = git_for_fetching(repo, next(promisors, "origin"))
            git.run("pack-objects", "--stdout", "--quiet", "--window=0", stdin=join_lines(ids))
            return True
    return False
