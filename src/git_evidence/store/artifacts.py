"""Stores and reads artifacts (logs, reports and outputs) as blobs addressed by their SHA-256."""

import hashlib
from contextlib import ExitStack

from git_evidence.git.batch import BatchObjects
from git_evidence.git.objects import FILE, ObjectStore, require_object
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.refs import ARTIFACTS_REF
from git_evidence.store.fanout import Fanout, FanoutChanges, commit_changes

BULK_THRESHOLD = 60  # up to this many artifacts, writing through git beats importing pygit2


class ArtifactWriter(ExitStack):
    """Writes artifacts one at a time, so that only one is in memory, and commits them together."""

    def __init__(self, repo: Repository, expected_count: int = 1) -> None:
        super().__init__()
        self._repo = repo
        self._blobs: FanoutChanges = {}
        self._error: EvidenceError | None = None
        self._largest_size = 0
        in_bulk = expected_count > BULK_THRESHOLD and repo.bulk_objects is not repo.objects
        #: Callers may also use this store to write the record that names the artifacts.
        self.objects: ObjectStore = (
            repo.bulk_objects if in_bulk else self.enter_context(BatchObjects(repo))
        )

    def add(self, data: bytes) -> str:
        """Write an artifact and return its SHA-256. A failed write is raised later, by `commit`."""
        digest = hashlib.sha256(data).hexdigest()
        if digest not in self._blobs and not self._error:
            try:
                self._blobs[digest] = (FILE, self.objects.write("blob", data))
            except EvidenceError as error:
                self._error = error
            self._largest_size = max(self._largest_size, len(data))
        return digest

    def commit(self) -> None:
        """Add the artifacts to their ref. Raises if one was not written, or is too large."""
        if self._error:
            raise self._error

        def not_yet_stored(stored: Fanout) -> FanoutChanges:
            return {
                digest: (mode, blob)
                for digest, (mode, blob) in self._blobs.items()
                if stored.get(digest) != [blob]
            }

        self.objects.size_guard(self._largest_size)
        commit_changes(self._repo, self.objects, ARTIFACTS_REF, "Add artifacts", not_yet_stored)


def intact_blob(artifacts: Fanout, digest: str) -> str | None:
    """Return the id of the blob stored under this hash, or None if it is missing or damaged.

    A blob over the size limit is not read, so it counts as intact.
    """
    objects = artifacts.objects
    for blob in artifacts.get(digest):
        try:
            data = require_object(objects, blob, objects.size_guard).data
        except ObjectTooLarge:
            return blob
        except EvidenceError:
            continue
        if hashlib.sha256(data).hexdigest() == digest:
            return blob
    return None


def read_artifact(repo: Repository, digest: str) -> bytes | None:
    """Return the artifact with this hash, or None if it is not stored. Raises if it is damaged."""
    objects = repo.objects
    blobs = Fanout.load(objects, ARTIFACTS_REF).get(digest)
    if not blobs:
        return None
    data = require_object(objects, blobs[0], objects.size_guard).data
    if hashlib.sha256(data).hexdigest() != digest:
        raise EvidenceError(
            f"the artifact stored as {digest[:12]} does not match its hash",
            Hint(evidence("prune", "--older-than", "never").then(evidence("run", "--force"))),
        )
    return data
