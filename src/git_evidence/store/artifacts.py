"""Logs, reports and outputs, as blobs addressed by their SHA-256."""

import hashlib
from contextlib import suppress

from git_evidence.git.batch import BatchObjects
from git_evidence.git.objects import FILE, Objects, require
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.push import ARTIFACTS_REF
from git_evidence.store.fanout import Changes, Fanout, commit_changes

FEW = 8  # up to this many, starting git for each object is quicker than importing pygit2


class ArtifactWriter:
    """Takes artifacts one at a time, so that only one is in memory, and commits them together."""

    def __init__(self, repo: Repository, expected: int) -> None:
        self._repo = repo
        self._objects = repo.bulk_objects if expected > FEW else repo.objects
        self._blobs: Changes = {}

    def add(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        if digest not in self._blobs:
            self._blobs[digest] = (FILE, self._objects.write("blob", data))
        return digest

    def commit(self) -> None:
        with BatchObjects(self._repo) as few:
            objects = few if self._objects is self._repo.objects else self._objects
            _commit(self._repo, objects, self._blobs)


def store_artifact(repo: Repository, objects: Objects, data: bytes) -> str:
    """Gives its hash."""
    digest = hashlib.sha256(data).hexdigest()
    _commit(repo, objects, {digest: (FILE, objects.write("blob", data))})
    return digest


def _commit(repo: Repository, objects: Objects, blobs: Changes) -> None:
    def new_ones(fanout: Fanout) -> Changes:
        return {key: blob for key, blob in blobs.items() if fanout.get(key) != [blob[1]]}

    commit_changes(repo, objects, ARTIFACTS_REF, "Add artifacts", new_ones)


def intact_blob(artifacts: Fanout, digest: str) -> str | None:
    """The id of the blob that is stored under this hash, if it is here and matches it."""
    for blob in artifacts.get(digest):
        with suppress(EvidenceError):
            if hashlib.sha256(require(artifacts.objects, blob).data).hexdigest() == digest:
                return blob
    return None


def read_artifact(repo: Repository, digest: str) -> bytes | None:
    objects = repo.objects
    blobs = Fanout.of(objects, ARTIFACTS_REF).get(digest)
    if not blobs:
        return None
    data = require(objects, blobs[0]).data
    if hashlib.sha256(data).hexdigest() != digest:
        raise EvidenceError(
            f"the artifact stored as {digest[:12]} does not match its hash",
            "git evidence prune --older-than never && git evidence run --force",
        )
    return data
