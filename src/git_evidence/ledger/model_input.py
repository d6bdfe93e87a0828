"""Reads a model's reply or patch, and stores it byte for byte."""

import hashlib
import os
import sys
import time
from typing import TypeVar

from git_evidence.gate.subjects import Target
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.record_parts import Artifact
from git_evidence.model.records import Record, timestamp
from git_evidence.run.secrets import known_variables
from git_evidence.runner.anonymize import without_paths
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.local_records import register_local_record
from git_evidence.store.notes import commit_lines

MAX_BYTES = 16 << 20

Value = TypeVar("Value")
Kind = TypeVar("Kind", bound=Record)


def read_model_input(path: str, noun: str) -> bytes:
    """Read a file, or standard input if `path` is `-`. `noun` names the input in an error."""
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = f"the {noun} is larger than {MAX_BYTES >> 20} MiB"
        raise EvidenceError(message, Hint(advice="split it"))
    return data


def paths_in_worktree(repo: Repository, path: str | None) -> list[str]:
    """Return a list of the file's path from the root, or an empty list if the file lies outside."""
    relative = os.path.relpath(os.path.realpath(path), repo.root) if path and path != "-" else ".."
    return [] if relative.split("/")[0] == ".." else [relative]


class InputRecorder:
    """Stores a reply, a patch or a frozen set as an artifact, with the record that names it.

    Build the record from `artifact`, `subject`, `commit` and `at`, pass any field that may hold a
    secret or a path through `redact`, and give the record to `store`. The artifact itself is never
    redacted, so it is marked as secret if it holds a secret.
    """

    def __init__(
        self, repo: Repository, target: Target, name: str, data: bytes, is_secret: bool = False
    ) -> None:
        self._repo = repo
        self._data = data
        self._redactor = Redactor(known_variables(repo, ".", target.uncommitted))
        self.subject = target.tree
        self.commit = target.commit.id if target.commit else None
        self.at = timestamp(time.time())
        self.artifact = Artifact(
            name=name,
            sha256=hashlib.sha256(data).hexdigest(),
            redacted=False,
            capped=False,
            secret=is_secret or bool(self._redactor.secrets_in(data)),
        )

    def redact(self, value: Value) -> Value:
        """Return a field's value without secrets, and without paths if the user hides those."""
        redacted: Value = self._redactor.redact_value(value)
        return without_paths(redacted, self._repo.root) if hides_identity(self._repo) else redacted

    def store(self, record: Kind) -> Kind:
        """Store the artifact, add the record to its notes, and return the record."""
        repo = self._repo
        with shared_lock(repo), ArtifactWriter(repo) as writer:
            writer.add(self._data)
            writer.commit()
            lines = {key: [record.line] for key in record.note_keys if key}
            commit_lines(repo, writer.objects, lines)
        register_local_record(repo, record)
        return record
