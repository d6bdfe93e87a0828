"""Finds the policy of a tree."""

from functools import lru_cache

from git_evidence.git.objects import Objects, find_entry, require
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_file import PolicyError, parse_policy


def policy_of(repo: Repository, tree: str) -> Policy | None:
    entry = find_entry(repo.objects, tree, POLICY_FILE.encode())
    if entry is None:
        return None
    if not entry[0].startswith(b"100"):
        raise PolicyError("is a link or a folder", "put the policy itself in its place")
    return _parse(repo.objects, entry[1].hex())


@lru_cache(maxsize=32)
def _parse(objects: Objects, blob: str) -> Policy:
    return parse_policy(require(objects, blob).data)
