"""Replies and patches: read as they were given, and stored as they were read."""

import os
import sys
import time
from collections.abc import Mapping
from typing import Any

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record import Record, new_record, timestamp
from git_evidence.operations.job import Target
from git_evidence.operations.secrets import known_variables
from git_evidence.operations.settings import hides_identity
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.notes import file_record
from git_evidence.store.recent import remember

MAX_BYTES = 16 << 20


def read_given(path: str, what: str) -> bytes:
    """`-` is standard input."""
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise EvidenceError(f"the {what} is larger than {MAX_BYTES >> 20} MiB", "split it")
    return data


def in_worktree(repo: Repository, path: str | None) -> list[str]:
    """The file's path from the root, if it lies there."""
    own = os.path.relpath(os.path.realpath(path), repo.root) if path and path != "-" else ".."
    return [] if own.split("/")[0] == ".." else [own]


class Clerk:
    """Files a record that is not a receipt, on the tree that it was made on."""

    def __init__(self, repo: Repository, target: Target) -> None:
        self._repo = repo
        self._target = target
        self._redactor = Redactor(known_variables(repo, ".", target.uncommitted))

    def store(self, name: str, data: bytes, is_secret: bool = False) -> dict[str, Any]:
        """Gives its entry. Nothing is taken out, so one that holds a secret is marked."""
        writer = ArtifactWriter(self._repo, 1)
        entry = {"name": name, "sha256": writer.add(data), "redacted": False, "capped": False}
        writer.commit()
        return entry | ({"secret": True} if is_secret or self._redactor.secrets_in(data) else {})

    def file(self, kind: str, exact: Mapping[str, Any], said: Mapping[str, Any]) -> Record:
        """`said` are the fields that may hold a secret or a path."""
        told, commit = self._redactor.value(dict(said)), self._target.commit
        if hides_identity(self._repo):
            from git_evidence.runner.identity import without_paths

            told = without_paths(told, self._repo.root)
        where = {"subject": self._target.tree, "commit": commit and commit.id}
        record = new_record(kind, {**told, **exact, **where, "at": timestamp(time.time())})
        file_record(self._repo, record)
        remember(self._repo, record)
        return record
