"""A little of each log and reply, for a report. What cannot be given is said, never raised."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.cases import FAILING_OUTCOMES, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import Artifact, Result
from git_evidence.model.records import Receipt, Record, Reply
from git_evidence.store.artifacts import read_artifact

EMPTY = hashlib.sha256().hexdigest()
LINES_OF_A_FAILURE, LINES = 40, 10
BYTES_A_LINE = 100  # on average
MOST_READ = 256 << 20  # bytes, for one report


class Excerpt(NamedTuple):
    name: str
    data: bytes  # empty if it cannot be given
    remark: str  # why not, or which part it is


class Excerpts:
    """Reads on demand, so a report that is cut short reads no more than it shows."""

    def __init__(self, repo: Repository, records: Iterable[Record]) -> None:
        self._repo = repo
        self._room = MOST_READ
        # By hash, since any other note may name the same artifact and leave the mark out.
        self._secret = {
            entry.sha256
            for record in records
            for entry in record.artifacts.values()
            if entry.secret
        }

    def logs(self, receipt: Receipt) -> list[Excerpt]:
        """The end of each that is not empty."""
        lines, stored = (
            LINES if receipt.result == Result.PASS else LINES_OF_A_FAILURE,
            receipt.artifacts,
        )
        names = [n for n in ("stdout", "stderr") if n in stored and stored[n].sha256 != EMPTY]
        return [self._excerpt(receipt, name, lines, "end") for name in names]

    def reply(self, reply: Reply) -> Excerpt:
        return self._excerpt(reply, "reply", LINES, "start")

    def failing(self, receipt: Receipt) -> list[str]:
        """All the names if they are here, or else the first few, which the receipt has."""
        listed = list(receipt.tests.failing) if receipt.tests else []
        if len(listed) >= failed_in(receipt):
            return listed
        cases = parse_cases(self._read(receipt.outcomes or "")[0])
        return [case.name for case in cases if case.outcome in FAILING_OUTCOMES] or listed

    def _excerpt(self, record: Record, name: str, lines: int, side: str) -> Excerpt:
        entry = record.artifacts.get(name) or Artifact(name=name, sha256="")
        data, why_not = self._read(entry.sha256)
        if why_not:
            return Excerpt(name, b"", why_not)
        data, size = data.removeprefix(b"\xef\xbb\xbf").strip(b"\r\n"), lines * BYTES_A_LINE
        if side == "start":
            part = b"\n".join(data[:size].split(b"\n")[:lines])
        else:
            part = b"\n".join(data[-size:].split(b"\n")[-lines:])
        remarks = (f"its {side}" if len(part) < len(data) else "", entry.alterations)
        return Excerpt(name, part, ", ".join(filter(None, remarks)))

    def _read(self, digest: str) -> tuple[bytes, str]:
        """Or why not."""
        if digest in self._secret:
            return b"", "left out, since it holds a secret"
        if self._room < 0:
            return b"", "left out, since the report has read all that it may"
        try:
            data = read_artifact(self._repo, digest) if len(digest) == len(EMPTY) else None
        except ObjectTooLarge as error:
            return b"", error.with_description("left out, since it takes").message
        except EvidenceError:
            return b"", "damaged: what is stored does not match its hash"
        self._room -= len(data or b"")
        return (b"", "not in this repository") if data is None else (data, "")


def failed_in(receipt: Receipt) -> int:
    """How many tests failed or errored."""
    return receipt.tests.failed + receipt.tests.errored if receipt.tests else 0
