"""Reads short excerpts of logs and replies. An unreadable artifact gets a remark, not an error."""

import hashlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.history.report import text
from git_evidence.history.report.text import ByteBudget
from git_evidence.model.cases import FAILING_OUTCOMES, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import ShellCommand, evidence
from git_evidence.model.phrases import pluralize
from git_evidence.model.record_parts import Artifact, Result
from git_evidence.model.records import Receipt, Record, Reply
from git_evidence.store.artifacts import read_artifact
from git_evidence.system.terminal import log_as_text

EMPTY_SHA256 = hashlib.sha256().hexdigest()
FAILURE_EXCERPT_LINES, EXCERPT_LINES = 40, 10
LONG_EXCERPT_LINES = (640, 320, 160, 80)  # for a failure, while the report has room
BYTES_PER_LINE = 100  # on average
MAX_BYTES_READ = 256 << 20  # bytes, for one report
#: A line, perhaps coloured, with which a common test runner starts to report its failures.
FIRST_FAILURE = re.compile(
    rb"^(?:\x1b\[[\d;]*m|[ =-]){0,80}"
    rb"(?:FAILURES|ERRORS|FAIL\b|[Ff]ailures:|Traceback \(|not ok |\d+ failing)",
    re.MULTILINE,
)
SECRET = "left out, since it holds a secret"


class Excerpt(NamedTuple):
    name: str
    text: str  # empty if the artifact cannot be quoted
    remark: str  # why it cannot be quoted, or which part of it this is
    command: ShellCommand | None = None  # prints all of it, if this is not all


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

    def logs(self, receipt: Receipt, room: ByteBudget) -> list[Excerpt]:
        """Return excerpts of stdout and of stderr, skipping a log that is empty.

        An excerpt of a failure is long only if `room` has room for it.
        """

        def cut(log: bytes) -> tuple[bytes, str]:
            if receipt.result == Result.PASS:
                return _end(log, EXCERPT_LINES), "its end"
            longer = (failure_excerpt(log, lines) for lines in LONG_EXCERPT_LINES)
            fitting = (long for long in longer if room.reserve(_as_text(long[0])))
            return next(fitting, None) or failure_excerpt(log, FAILURE_EXCERPT_LINES)

        stored = receipt.artifacts
        return [
            self._excerpt(receipt, name, cut)
            for name in ("stdout", "stderr")
            if name in stored and stored[name].sha256 != EMPTY_SHA256
        ]

    def reply(self, reply: Reply) -> Excerpt:
        return self._excerpt(reply, "reply", lambda it: (_start(it, EXCERPT_LINES), "its start"))

    def failing(self, receipt: Receipt) -> list[str]:
        """Return all the failing tests' names if they are stored, or else the receipt's few."""
        listed = list(receipt.tests.failing) if receipt.tests else []
        if len(listed) >= failing_count(receipt):
            return listed
        cases = parse_cases(self._read(receipt.outcomes or "")[0])
        return [case.name for case in cases if case.outcome in FAILING_OUTCOMES] or listed

    def _excerpt(
        self, record: Record, name: str, cut: Callable[[bytes], tuple[bytes, str]]
    ) -> Excerpt:
        """Quote an artifact. `cut` returns the part to quote, and which part that is."""
        artifact = record.artifacts.get(name) or Artifact(name=name, sha256="")
        command = evidence("cat", record.short_id, *(["stderr"] if name == "stderr" else []))
        data, why_not = self._read(artifact.sha256)
        if why_not:
            return Excerpt(name, "", why_not, None if why_not == SECRET else command)
        data = data.removeprefix(b"\xef\xbb\xbf").strip(b"\r\n")
        part, which = cut(data)
        if part == data:
            return Excerpt(name, _as_text(part), artifact.alterations)
        remark = ", ".join(filter(None, (which, artifact.alterations)))
        return Excerpt(name, _as_text(part), remark, command)

    def _read(self, digest: str) -> tuple[bytes, str]:
        """Return an artifact's bytes and an empty string, or no bytes and the reason."""
        if digest in self._secret_hashes:
            return b"", SECRET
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


def failure_excerpt(log: bytes, lines: int) -> tuple[bytes, str]:
    """Return about this many lines of a failed run's log, and say which they are.

    The first failure often causes the others, and a runner sums up at the end, so both are kept.
    If no line is known to start a failure, the log's start is kept instead.
    """
    if _start(log, lines) == log:
        return log, "all"
    end_lines = min(lines // 2, FAILURE_EXCERPT_LINES)
    end = _end(log, end_lines)
    before = log[: len(log) - len(end)]
    found = FIRST_FAILURE.search(log)
    rest = before[found.start() if found else 0 :]
    first = _start(rest, lines - end_lines)
    if not (gap := rest[len(first) :].removeprefix(b"\n")):
        return rest + end, "its end"
    count = pluralize(len(gap.splitlines()), "line")
    which = "its first failures and its end" if found else "its start and its end"
    return b"\n".join([first, f"[... {count} left out ...]".encode(), end]), which


def _start(data: bytes, lines: int) -> bytes:
    """Return the first lines. Only a line that would be alone is cut in the middle."""
    found = data[: (size := lines * BYTES_PER_LINE)].split(b"\n")
    whole = found[:-1] if len(data) > size else found
    return b"\n".join(whole[:lines] if any(whole) else found[:lines])


def _end(data: bytes, lines: int) -> bytes:
    """Return the last lines, as `_start` returns the first."""
    return _start(data[-lines * BYTES_PER_LINE - 1 :][::-1], lines)[::-1]


def _as_text(data: bytes) -> str:
    return text.lines(log_as_text(data))


def failing_count(receipt: Receipt) -> int:
    """Return how many tests failed or errored."""
    return receipt.tests.failed + receipt.tests.errored if receipt.tests else 0
