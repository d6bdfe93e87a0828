"""Replies and patches: read as they were given, and stored as they were read."""

import os
import sys
import time
from typing import Any, NamedTuple

from git_evidence.gate.subjects import Target
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.git.settings import hides_identity
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import Record, new_record, timestamp
from git_evidence.run.secrets import known_variables
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.notes import commit_lines
from git_evidence.store.recent import register_local_record

MAX_BYTES = 16 << 20

Fields = dict[str, Any]


class ModelInput(NamedTuple):
    name: str  # of the artifact
    data: bytes
    is_secret: bool = False


def read_model_input(path: str, what: str) -> bytes:
    """`-` is standard input."""
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise EvidenceError(f"the {what} is larger than {MAX_BYTES >> 20} MiB", "split it")
    return data


def paths_in_worktree(repo: Repository, path: str | None) -> list[str]:
    """The file's path from the root, if it lies there."""
    own = os.path.relpath(os.path.realpath(path), repo.root) if path and path != "-" else ".."
    return [] if own.split("/")[0] == ".." else [own]


def file_with_artifact(
    repo: Repository, target: Target, kind: str, given: ModelInput, exact: Fields, said: Fields
) -> Record:
    """A record that is not a receipt, on the tree that it was made on.

    `said` are the fields that may hold a secret or a path. Nothing is taken out of the artifact,
    so one that holds a secret is marked.
    """
    redactor = Redactor(known_variables(repo, ".", target.uncommitted))
    told, commit = redactor.value(said), target.commit and target.commit.id
    if hides_identity(repo):
        from git_evidence.runner.anonymize import without_paths

        told = without_paths(told, repo.root)
    secret = {"secret": True} if given.is_secret or redactor.secrets_in(given.data) else {}
    with shared_lock(repo), ArtifactWriter(repo) as writer:
        digest = writer.add(given.data)
        writer.commit()
        entry = {"name": given.name, "sha256": digest, "redacted": False, "capped": False, **secret}
        fields = told | exact | {"artifacts": [entry, *exact.get("artifacts", ())]}
        where = {"subject": target.tree, "commit": commit, "at": timestamp(time.time())}
        record = new_record(kind, fields | where)
        commit_lines(repo, writer.objects, {key: [record.line] for key in record.places if key})
    register_local_record(repo, record)
    return record
