"""Counts the test cases of a JUnit report, whatever its headers claim."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import BinaryIO
from xml.parsers import expat

from git_evidence.model.cases import FAILING_OUTCOMES, CaseResult
from git_evidence.model.record_parts import MAX_FAILING_NAMES, ReportCounts

CHUNK = 1 << 20
MAX_DEPTH = 200
MAX_BYTES = 1 << 30
MAX_TAG = 32 << 20  # expat holds a tag or a comment whole, and reads it again with each chunk

RANK = {"passed": 0, "skipped": 1, "failure": 2, "error": 3}
STATUSES = {
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
    **dict.fromkeys(("fail", "failed"), "failure"),
    **dict.fromkeys(("error", "errored"), "error"),
}
SUITES = ("testsuites", "testsuite")

# Runners copy terminal escapes into failure text, raw or as references. XML forbids both.
RAW_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
CONTROL_REFERENCE = re.compile(rb"&#(?:[xX]0{0,3}1?[0-9A-Fa-f]|0{0,3}(?:[12]?\d|3[01]));")

#: A `property` element, which may hold any variable of the environment.
PROPERTY = re.compile(
    rb"""(?s)<property\s(?:"[^"<]*+"|'[^'<]*+'|[^"'<>/])*+(?:/>|>.*?(?:</property>|\Z))"""
)


class ReportError(Exception):
    """Says what is wrong, in words that follow the report's name."""


class ReportTooLarge(ReportError):
    """Nothing of it was read."""


def looks_like_report(start: bytes) -> bool:
    return b"<testsuite" in start[:4096]


def read_report(
    file: BinaryIO, each: Callable[[CaseResult], None] = lambda case: None
) -> ReportCounts:
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise ReportTooLarge(f"is larger than {MAX_BYTES >> 30} GiB; keep logs out of it")
    file.seek(0)
    counter, fed, parsed = _Counter(each), 0, 0
    parser = expat.ParserCreate()
    parser.StartElementHandler = counter.open
    parser.EndElementHandler = counter.close
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declarations
    try:
        for chunk in _chunks(file):
            parser.Parse(chunk, False)
            fed, parsed = fed + len(chunk), max(parsed, parser.CurrentByteIndex)
            if fed - parsed > MAX_TAG:
                raise ReportError(f"has a tag or a comment of more than {MAX_TAG >> 20} MiB")
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise ReportError(f"is truncated or not XML ({error})") from None
    seen = counter.outcomes
    return ReportCounts(
        tests=seen.total(),
        failed=seen["failure"],
        errored=seen["error"],
        skipped=seen["skipped"],
        failing=tuple(counter.failing),
        suite_errors=counter.suite_errors,
    )


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """The file in pieces, without the characters that XML forbids."""
    held = file.read(CHUNK).lstrip()
    wide = held.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    while held:
        more = file.read(CHUNK)
        cut = held.rfind(b"&", -12) if more else -1  # never inside a character reference
        chunk, held = (held, more) if cut < 0 else (held[:cut], held[cut:] + more)
        # In UTF-16 those bytes are halves of ordinary characters.
        yield chunk if wide else CONTROL_REFERENCE.sub(b" ", chunk.translate(None, RAW_CONTROLS))


def _refuse_declarations(*declaration: object) -> None:
    """Either kind lets a few bytes stand for very many."""
    raise ReportError("declares XML entities or attributes, which no test runner does")


class _Counter:
    def __init__(self, each: Callable[[CaseResult], None]) -> None:
        self._each = each
        self.outcomes: Counter[str] = Counter()
        self.failing: list[str] = []
        self.suite_errors = 0
        self._path: list[tuple[str, str]] = []  # the open elements, with their names
        self._cases: list[str] = []  # the outcome so far of each open test case

    def open(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._path and tag not in SUITES:
            raise ReportError(f"is not a JUnit report: its root is <{tag[:40]}>")
        if len(self._path) > MAX_DEPTH:
            raise ReportError(f"nests deeper than {MAX_DEPTH} elements")
        parent, parent_name = self._path[-1] if self._path else ("", "")
        if tag == "testcase":
            self._cases.append(STATUSES.get(attributes.get("status", "").lower(), "passed"))
        elif tag in RANK and parent == "testcase":
            self._cases[-1] = max(self._cases[-1], tag, key=RANK.__getitem__)
        elif tag in FAILING_OUTCOMES and parent in SUITES:
            self.suite_errors += 1
            self._name_failure(parent_name)
        name = ".".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
        self._path.append((tag, name))

    def close(self, tag: str) -> None:
        _, name = self._path.pop()
        if tag == "testcase":
            outcome = self._cases.pop()
            self.outcomes[outcome] += 1
            self._each(CaseResult(outcome, name or "(unnamed)"))
            if outcome in FAILING_OUTCOMES:
                self._name_failure(name)

    def _name_failure(self, name: str) -> None:
        if len(self.failing) < MAX_FAILING_NAMES:
            self.failing.append(name or "(unnamed)")
