"""Reads the policy of a tree, with the signers file that it names."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Any

from git_evidence.git.history import ShallowHistoryError
from git_evidence.git.objects import (
    Commit,
    ObjectStore,
    entry_at,
    is_file,
    read_commit,
    require_object,
)
from git_evidence.git.repository import Repository
from git_evidence.model.hints import git
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_file import (
    PolicyError,
    check_policy_size,
    parse_toml,
    policy_from_document,
)

_cache_misses: dict[str, dict[str, Any]] = {}  # parsed TOML, by the cache file that lacks it


def policy_of(repo: Repository, tree: str) -> Policy | None:
    """Return the tree's policy, or None if it has no policy file. Raises PolicyError."""
    blob = _blob_at(repo.objects, tree, POLICY_FILE)
    policy = written_policy(repo, blob) if blob else None
    if policy and any(table.each for table in policy.checks):
        from git_evidence.gate.stanzas import with_checks_for_tree  # spares most pushes

        policy = with_checks_for_tree(repo.objects, policy, tree)
    if policy is None or not (path := policy.gate.signers):
        return policy
    if blob := _blob_at(repo.objects, tree, path):
        return policy._replace(signers=_parse_signers_blob(repo.objects, blob, path))
    raise PolicyError(
        f"gate.signers names {path}, which is not in the tree",
        "write it, then",
        command=git("add", "--force", f":/{path}"),
    )


def written_policy(repo: Repository, blob: str) -> Policy:
    """Return the policy as this blob has it, without its signers or its stanzas' checks."""
    return _parse_policy_blob(repo.objects, blob, repo.policy_cache_dir)


def last_readable_policy(repo: Repository, commit: Commit | None) -> Policy | None:
    """Return the commit's policy or, if that is broken, the last valid one among its first parents.

    Otherwise nobody could push the repair of a broken policy.
    """
    while commit:
        with suppress(PolicyError):
            return policy_of(repo, commit.tree)
        if not commit.parents:
            break
        if not (parent := read_commit(repo.objects, commit.parents[0])):
            raise ShallowHistoryError(f"which policy came before the broken one of {commit.id[:7]}")
        commit = parent
    return None


@contextmanager
def policy_cache(repo: Repository) -> Iterator[None]:
    """Read policies from a JSON cache, and afterwards add those that it lacked.

    This spares the pre-push hook the import of `tomllib`. A file is named by its policy's blob id,
    so it cannot go out of date, and a truncated file is a cache miss. A failed write is ignored.
    """
    repo.policy_cache_dir = os.path.join(repo.common_dir, "evidence", "policies")
    yield
    while _cache_misses:
        path, document = _cache_misses.popitem()
        with suppress(OSError):
            with suppress(FileExistsError):
                os.mkdir(os.path.dirname(path))
            with open(path, "wb") as file:
                repo.set_permissions(path)
                file.write(json.dumps(document).encode())


def _blob_at(objects: ObjectStore, tree: str, path: str) -> str | None:
    if not (entry := entry_at(objects, tree, path)):
        return None
    mode, blob = entry
    if not is_file(mode):
        raise PolicyError("is a link or a folder", "put the file itself in its place", path)
    return blob


def _read_blob(objects: ObjectStore, blob: str, path: str) -> bytes:
    return require_object(objects, blob, partial(check_policy_size, path)).data


@lru_cache(maxsize=32)
def _parse_policy_blob(objects: ObjectStore, blob: str, cache_folder: str | None) -> Policy:
    cache_file = cache_folder and os.path.join(cache_folder, f"{blob}.json")
    if cache_file and (document := _read_cached(cache_file)):
        return policy_from_document(document)
    document = parse_toml(_read_blob(objects, blob, POLICY_FILE))
    policy = policy_from_document(document)
    if cache_file:
        _cache_misses[cache_file] = document
    return policy


@lru_cache(maxsize=32)
def _parse_signers_blob(objects: ObjectStore, blob: str, path: str) -> tuple[str, ...]:
    from git_evidence.model.signers import parse_signers  # spares the hook without signers

    return parse_signers(path, _read_blob(objects, blob, path))


def _read_cached(path: str) -> dict[str, Any] | None:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return document if isinstance(document := json.load(file), dict) else None
    return None
