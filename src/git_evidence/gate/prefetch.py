"""Gets a partial clone the folders, policies and signers files of many commits at once."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from git_evidence.gate.policies import written_policy
from git_evidence.git.history import commits_among
from git_evidence.git.objects import Commit, entry_at, is_file
from git_evidence.git.partial_clone import fetch_blobs, fetch_files_of, fetch_trees
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.refs import NOTES_REF

#: Commits. A reader of `log` who stops early is spared the folders of a long history.
FIRST_BATCH, BATCH_GROWTH = 1000, 10


def prefetch_policies(repo: Repository, commits: Iterable[Commit]) -> None:
    """Fetch what it takes to find the commits' policies and subjects, on three connections."""
    if not repo.is_partial or len(trees := {commit.tree for commit in commits}) < 2:
        return  # git needs no more for one tree
    fetch_trees(repo, trees)
    policies = {tree: blob for tree in trees if (blob := _file_at(repo, tree, POLICY_FILE))}
    fetch_blobs(repo, policies.values())
    paths = {blob: _signers_path(repo, blob) for blob in set(policies.values())}
    signers = (_file_at(repo, tree, path) for tree, b in policies.items() if (path := paths[b]))
    fetch_blobs(repo, filter(None, signers))


def prefetch_with_parents(repo: Repository, commits: Iterable[Commit]) -> None:
    """Do `prefetch_policies` for the commits and their parents, which include their merge bases."""
    if repo.is_partial:
        ids = {name for commit in commits for name in (commit.id, *commit.parents)}
        prefetch_policies(repo, commits_among(repo, ids))


def prefetched(repo: Repository, commits: Iterable[Commit]) -> Iterator[Commit]:
    """Yield the commits, each after all that its verdict reads has been fetched."""
    remaining, batch_size = iter(commits), FIRST_BATCH
    fetch_files_of(repo, NOTES_REF)  # a plain `git fetch` of the notes applies the clone's filter
    while repo.is_partial and (batch := list(islice(remaining, batch_size))):
        batch_size *= BATCH_GROWTH
        prefetch_with_parents(repo, batch)
        yield from batch
    yield from remaining


def _file_at(repo: Repository, tree: str, path: str) -> str | None:
    entry = entry_at(repo.objects, tree, path)
    return entry[1] if entry and is_file(entry[0]) else None


def _signers_path(repo: Repository, policy_blob: str) -> str | None:
    with suppress(PolicyError):  # it is reported when a commit that has it is judged
        return written_policy(repo, policy_blob).gate.signers
    return None
