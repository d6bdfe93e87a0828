"""Logs, reports and outputs, as blobs addressed by their SHA-256."""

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

FEW = 8  # up to this many, writing through git is quicker than importing pygit2


class ArtifactWriter(ExitStack):
    """Takes artifacts one at a time, so that only one is in memory, and commits them together."""

    def __init__(self, repo: Repository, expected: int = 1) -> None:
        super().__init__()
        self._repo = repo
        self._blobs: FanoutChanges = {}
        self._error: EvidenceError | None = None
        self._largest = 0
        in_bulk = expected > FEW and repo.bulk_objects is not repo.objects
        #: Open for the record that names them, too.
        self.objects: ObjectStore = (
            repo.bulk_objects if in_bulk else self.enter_context(BatchObjects(repo))
        )

    def add(self, data: bytes) -> str:
        """Gives its hash. If it cannot be written, `commit` says so."""
        digest = hashlib.sha256(data).hexdigest()
        if digest not in self._blobs and not self._error:
            try:
                self._blobs[digest] = (FILE, self.objects.write("blob", data))
            except EvidenceError as error:
                self._error = error
            self._largest = max(self._largest, len(data))
        return digest

    def commit(self) -> None:
        if self._error:
            raise self._error

        def new_ones(fanout: Fanout) -> FanoutChanges:
            return {key: blob for key, blob in self._blobs.items() if fanout.get(key) != [blob[1]]}

        self.objects.size_guard(self._largest)
        commit_changes(self._repo, self.objects, ARTIFACTS_REF, "Add artifacts", new_ones)


def intact_blob(artifacts: Fanout, digest: str) -> str | None:
    """The id of the blob that is stored under this hash, if it is here and matches it.

    One past the limit is not read, and so is not known to be damaged.
    """
    objects = artifacts.objects
    for blob in artifacts.get(digest):
        try:
            if (
                hashlib.sha256(require_object(objects, blob, objects.size_guard).data).hexdigest()
                == digest
            ):
                return blob
        except ObjectTooLarge:
            return blob
        except EvidenceError:
            continue
    return None


def read_artifact(repo: Repository, digest: str) -> bytes | None:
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
