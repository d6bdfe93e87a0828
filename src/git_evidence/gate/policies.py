"""Finds the policy of a tree, with the signers that it names."""

import json
import os
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from git_evidence.git.objects import ObjectStore, entry_at, is_file, require_object
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_file import (
    PolicyError,
    check_policy_size,
    parse_toml,
    policy_from_document,
)


def policy_of(repo: Repository, tree: str) -> Policy | None:
    blob = _file(repo.objects, tree, POLICY_FILE)
    policy = _parse(repo.objects, blob, repo.parsed_policies) if blob else None
    if policy is None or not (path := policy.gate.signers):
        return policy
    if blob := _file(repo.objects, tree, path):
        return policy._replace(signers=_signers(repo.objects, blob, path))
    from shlex import quote

    raise PolicyError(
        f"gate.signers names {path}, which is not in the tree",
        f"write it, then: git add --force {quote(f':/{path}')}",
    )


def _file(objects: ObjectStore, tree: str, path: str) -> str | None:
    if not (entry := entry_at(objects, tree, path)):
        return None
    if not is_file(entry[0]):
        raise PolicyError("is a link or a folder", "put the file itself in its place", path)
    return entry[1]


def _read(objects: ObjectStore, blob: str, path: str) -> bytes:
    return require_object(objects, blob, partial(check_policy_size, path)).data


@lru_cache(maxsize=32)
def _parse(objects: ObjectStore, blob: str, folder: str | None) -> Policy:
    if folder and (document := _read_cached_policy(folder, blob)):
        return policy_from_document(document)
    policy = policy_from_document(document := parse_toml(_read(objects, blob, POLICY_FILE)))
    if folder:
        _cache_policy(folder, blob, document)
    return policy


@lru_cache(maxsize=32)
def _signers(objects: ObjectStore, blob: str, path: str) -> tuple[str, ...]:
    from git_evidence.model.signers import parse_signers

    return parse_signers(path, _read(objects, blob, path))


def _read_cached_policy(folder: str, blob: str) -> dict[str, Any] | None:
    with suppress(OSError, ValueError), open(os.path.join(folder, f"{blob}.json"), "rb") as file:
        return document if isinstance(document := json.load(file), dict) else None
    return None


def _cache_policy(folder: str, blob: str, document: dict[str, Any]) -> None:
    """Where that can be done."""
    with suppress(OSError):
        with suppress(FileExistsError):
            os.mkdir(folder)
        with open(os.path.join(folder, f"{blob}.json"), "wb") as file:
            file.write(json.dumps(document).encode())
