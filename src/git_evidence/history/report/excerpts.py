"""Reads short excerpts of logs and replies. An unreadable artifact gets a remark, not an error."""

import hashlib
from collections.abc import Iterable
from typing import Literal, NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.cases import FAILING_OUTCOMES, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import Artifact, Result
from git_evidence.model.records import Receipt, Record, Reply
from git_evidence.store.artifacts import read_artifact

EMPTY_SHA256 = hashlib.sha256().hexdigest()
FAILURE_EXCERPT_LINES, EXCERPT_LINES = 40, 10
BYTES_PER_LINE = 100  # on average
MAX_BYTES_READ = 256 << 20  # bytes, for one report


class Excerpt(NamedTuple):
    name: str
    data: bytes  # empty if the artifact cannot be quoted
    remark: str  # why it cannot be quoted, or which part of it this is


class Excerpts:
    """Reads artifacts on demand, so a report that is cut short reads no more than it shows."""

    def __init__(self, repo: Repository, records: Iterable[Record]) -> None:
        self._repo = repo
        self._bytes_left = MAX_BYTES_READ
        # Kept by hash, since another record may name the same artifact without marking it secret.
        self._secret_hashes = {
            artifact.sha256
            for record in records
            for artifact in record.artifacts.values()
            if artifact.secret
        }

    def logs(self, receipt: Receipt) -> list[Excerpt]:
        """Return the end of stdout and of stderr, skipping a log that is empty."""
        lines = EXCERPT_LINES if receipt.result == Result.PASS else FAILURE_EXCERPT_LINES
        stored = receipt.artifacts
        names = [
            name
            for name in ("stdout", "stderr")
            if name in stored and stored[name].sha256 != EMPTY_SHA256
        ]
        return [self._excerpt(receipt, name, lines, "end") for name in names]

    def reply(self, reply: Reply) -> Excerpt:
        return self._excerpt(reply, "reply", EXCERPT_LINES, "start")

    def failing(self, receipt: Receipt) -> list[str]:
        """Return all the failing tests' names if they are stored, or else the receipt's few."""
        listed = list(receipt.tests.failing) if receipt.tests else []
        if len(listed) >= failing_count(receipt):
            return listed
        cases = parse_cases(self._read(receipt.outcomes or "")[0])
        return [case.name for case in cases if case.outcome in FAILING_OUTCOMES] or listed

    def _excerpt(
        self, record: Record, name: str, lines: int, side: Literal["start", "end"]
    ) -> Excerpt:
        artifact = record.artifacts.get(name) or Artifact(name=name, sha256="")
        data, why_not = self._read(artifact.sha256)
        if why_not:
            return Excerpt(name, b"", why_not)
        data, size = data.removeprefix(b"\xef\xbb\xbf").strip(b"\r\n"), lines * BYTES_PER_LINE
        if side == "start":
            part = b"\n".join(data[:size].split(b"\n")[:lines])
        else:
            part = b"\n".join(data[-size:].split(b"\n")[-lines:])
        remarks = (f"its {side}" if len(part) < len(data) else "", artifact.alterations)
        return Excerpt(name, part, ", ".join(filter(None, remarks)))

    def _read(self, digest: str) -> tuple[bytes, str]:
        """Return an artifact's bytes and an empty string, or no bytes and the reason."""
        if digest in self._secret_hashes:
            return b"", "left out, since it holds a secret"
        if self._bytes_left < 0:
            return b"", "left out, since the report has read all that it may"
        try:
            data = read_artifact(self._repo, digest) if len(digest) == len(EMPTY_SHA256) else None
        except ObjectTooLarge as error:
            return b"", error.with_description("left out, since it takes").message
        except EvidenceError:
            return b"", "damaged: what is stored does not match its hash"
        self._bytes_left -= len(data or b"")
        return (b"", "not in this repository") if data is None else (data, "")


def failing_count(receipt: Receipt) -> int:
    """Return how many tests failed or errored."""
    return receipt.tests.failed + receipt.tests.errored if receipt.tests else 0
