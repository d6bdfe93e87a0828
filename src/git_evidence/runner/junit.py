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
MAX_TAG_BYTES = 32 << 20  # expat buffers a whole tag or comment, and rescans it with each chunk

# A test case with several results has the most severe of them as its outcome.
SEVERITY = {"passed": 0, "skipped": 1, "failure": 2, "error": 3}
OUTCOME_BY_STATUS = {
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
    **dict.fromkeys(("fail", "failed"), "failure"),
    **dict.fromkeys(("error", "errored"), "error"),
}
SUITE_TAGS = ("testsuites", "testsuite")

# Runners copy terminal escapes into failure text, raw or as references. XML forbids both.
RAW_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
CONTROL_REFERENCE = re.compile(rb"&#(?:[xX]0{0,3}1?[0-9A-Fa-f]|0{0,3}(?:[12]?\d|3[01]));")

#: A `property` element, which may hold any variable of the environment.
PROPERTY_ELEMENT = re.compile(
    rb"""(?s)<property\s(?:"[^"<]*+"|'[^'<]*+'|[^"'<>/])*+(?:/>|>.*?(?:</property>|\Z))"""
)


class ReportError(Exception):
    """A report cannot be read. The message follows the report's name: "is not XML"."""


class ReportTooLarge(ReportError):
    """A report is over MAX_BYTES, so none of it was read."""


def looks_like_report(start: bytes) -> bool:
    return b"<testsuite" in start[:4096]


def read_report(
    file: BinaryIO, on_case: Callable[[CaseResult], None] = lambda case: None
) -> ReportCounts:
    """Return the report's totals, and pass each test case to the callback. Raises ReportError."""
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise ReportTooLarge(f"is larger than {MAX_BYTES >> 30} GiB; keep logs out of it")
    file.seek(0)
    counter, fed, parsed = _CaseCounter(on_case), 0, 0
    parser = expat.ParserCreate()
    parser.StartElementHandler = counter.start_element
    parser.EndElementHandler = counter.end_element
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declarations
    try:
        for chunk in _clean_chunks(file):
            parser.Parse(chunk, False)
            fed, parsed = fed + len(chunk), max(parsed, parser.CurrentByteIndex)
            if fed - parsed > MAX_TAG_BYTES:
                raise ReportError(f"has a tag or a comment of more than {MAX_TAG_BYTES >> 20} MiB")
        parser.Parse(b"", True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise ReportError(f"is truncated or not XML ({error})") from None
    outcomes = counter.outcomes
    return ReportCounts(
        tests=outcomes.total(),
        failed=outcomes["failure"],
        errored=outcomes["error"],
        skipped=outcomes["skipped"],
        failing=tuple(counter.failing),
        suite_errors=counter.suite_errors,
    )


def _clean_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the file in chunks, without the control characters that XML forbids."""
    pending = file.read(CHUNK).lstrip()
    is_utf16 = pending.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    while pending:
        following = file.read(CHUNK)
        cut = pending.rfind(b"&", -12) if following else -1  # do not split a character reference
        cut = len(pending) if cut < 0 else cut
        chunk, pending = pending[:cut], pending[cut:] + following
        if not is_utf16:  # in UTF-16, those bytes are halves of ordinary characters
            chunk = CONTROL_REFERENCE.sub(b" ", chunk.translate(None, RAW_CONTROLS))
        yield chunk


def _refuse_declarations(*declaration: object) -> None:
    """Refuse entity and attribute declarations, which let a few bytes expand into very many."""
    raise ReportError("declares XML entities or attributes, which no test runner does")


class _CaseCounter:
    """Counts outcomes, as the parser reports the start and the end of each element."""

    def __init__(self, on_case: Callable[[CaseResult], None]) -> None:
        self._on_case = on_case
        self.outcomes: Counter[str] = Counter()
        self.failing: list[str] = []
        self.suite_errors = 0
        self._open_elements: list[tuple[str, str]] = []  # the tag and the name of each
        self._open_cases: list[str] = []  # the outcome so far of each open test case

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if not self._open_elements and tag not in SUITE_TAGS:
            raise ReportError(f"is not a JUnit report: its root is <{tag[:40]}>")
        if len(self._open_elements) > MAX_DEPTH:
            raise ReportError(f"nests deeper than {MAX_DEPTH} elements")
        parent, parent_name = self._open_elements[-1] if self._open_elements else ("", "")
        if tag == "testcase":
            status = attributes.get("status", "").lower()
            self._open_cases.append(OUTCOME_BY_STATUS.get(status, "passed"))
        elif tag in SEVERITY and parent == "testcase":
            self._open_cases[-1] = max(self._open_cases[-1], tag, key=SEVERITY.__getitem__)
        elif tag in FAILING_OUTCOMES and parent in SUITE_TAGS:
            self.suite_errors += 1
            self._add_failing_name(parent_name)
        name = ".".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
        self._open_elements.append((tag, name))

    def end_element(self, tag: str) -> None:
        _, name = self._open_elements.pop()
        if tag == "testcase":
            outcome = self._open_cases.pop()
            self.outcomes[outcome] += 1
            self._on_case(CaseResult(outcome, name or "(unnamed)"))
            if outcome in FAILING_OUTCOMES:
                self._add_failing_name(name)

    def _add_failing_name(self, name: str) -> None:
        if len(self.failing) < MAX_FAILING_NAMES:
            self.failing.append(name or "(unnamed)")
