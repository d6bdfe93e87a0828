"""Counts the tests of a JUnit report from its test cases, and not from its headers' totals."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import BinaryIO
from xml.parsers import expat

from git_evidence.model.cases import (
    FAILING_OUTCOMES,
    SUITE,
    CaseResult,
    final_outcome,
    most_severe,
    split_into_tests,
)
from git_evidence.model.record_parts import MAX_FAILING_NAMES, ReportCounts

CHUNK = 1 << 20
MAX_DEPTH = 200
MAX_BYTES = 1 << 30
MAX_TAG_BYTES = 32 << 20  # expat buffers a whole tag or comment, and rescans it with each chunk
MAX_WAITING_CASES = 1_000_000  # bounds memory; a suite's further cases each count as one test

RETRY_TAGS = ("flakyFailure", "flakyError")  # a failed attempt at a test that then passed
RESULT_TAGS = ("skipped", *FAILING_OUTCOMES, *RETRY_TAGS)
OUTCOME_BY_STATUS = {
    **dict.fromkeys(("notrun", "disabled", "skipped"), "skipped"),
    **dict.fromkeys(("fail", "failed"), "failure"),
    **dict.fromkeys(("error", "errored"), "error"),
}
#: The values of a test case's `status` or `result` that mean that it was not executed.
DID_NOT_RUN = re.compile(
    r"not[ _-]?(?:run|executed)|untested\w*|skip(?:ped)?|disabled|suppressed|ignored|pending|todo"
)
NODE_CLASS = "test"  # the `classname` of each test in Node's reports
SUITE_TAGS = ("testsuites", "testsuite")
OTHER_ROOTS = {"TestRun": "TRX", "test-run": "NUnit's format", "assemblies": "xUnit.net's format"}
TAP_LINE = re.compile(rb"(?m)^(?:TAP version \d|1\.\.\d|(?:not )?ok \d)")

# Runners copy any character into names and failure text, raw or as a reference. XML forbids
# control characters, surrogates, U+FFFE and U+FFFF in both forms.
RAW_CONTROLS = bytes(byte for byte in range(32) if byte not in b"\t\n\r")
RAW_NONCHARACTERS = (re.compile(rb"\xef\xbf[\xbe\xbf]"), re.compile(rb"\xed[\xa0-\xbf][\x80-\xbf]"))
REFERENCE = re.compile(rb"&#(?:[xX]([0-9A-Fa-f]{1,8})|(\d{1,8}));")
#: What may be the first part of one of those, at the end of a chunk.
UNFINISHED = re.compile(rb"(?s)(?:&[#\w]{0,10}|[\xed\xef].?)\Z")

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
    file: BinaryIO,
    on_case: Callable[[CaseResult], None] = lambda case: None,
    exited_zero: bool = False,
) -> ReportCounts:
    """Return the report's totals, and pass each test to the callback. Raises ReportError.

    Unless its command `exited_zero`, a test that failed counts as failed whatever followed.
    """
    if file.seek(0, os.SEEK_END) > MAX_BYTES:
        raise ReportTooLarge(f"is larger than {MAX_BYTES >> 30} GiB; keep logs out of it")
    file.seek(0)
    _require_xml(file.read(4096))
    file.seek(0)
    counter, fed, parsed = _CaseCounter(on_case, exited_zero), 0, 0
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
        retried=counter.retried,
        legacy_executed=counter.legacy_executed,
    )


def _require_xml(start: bytes) -> None:
    """Refuse a file that begins with anything but a tag, so that it is not called truncated."""
    text = start.translate(None, RAW_CONTROLS).lstrip(b"\xef\xbb\xbf\xfe\xff").lstrip()  # any BOM
    if not text or text.startswith(b"<"):
        return
    if TAP_LINE.search(text):
        raise _not_junit("it looks like TAP")
    if text.startswith((b"{", b"[{", b"[]", b"[\n", b"[\r")):
        raise _not_junit("it looks like JSON")
    raise _not_junit("it does not start with XML")


def _not_junit(sign: str) -> ReportError:
    return ReportError(f"is not a JUnit report: {sign}; have the runner write JUnit XML there")


def _clean_chunks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the file in chunks, without the characters that XML forbids."""
    pending = file.read(CHUNK).lstrip()
    is_utf16 = pending.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    while pending:
        following = file.read(CHUNK)
        if is_utf16:  # there, the forbidden bytes are halves of ordinary characters
            chunk, pending = pending, following
        else:
            pending = pending.translate(None, RAW_CONTROLS)
            unfinished = following and UNFINISHED.search(pending, len(pending) - 12)
            cut = unfinished.start() if unfinished else len(pending)
            chunk, pending = pending[:cut], pending[cut:] + following
            chunk = REFERENCE.sub(_allowed_reference, chunk)
            for forbidden in RAW_NONCHARACTERS:
                chunk = forbidden.sub(b" ", chunk)
        yield chunk


def _allowed_reference(reference: re.Match[bytes]) -> bytes:
    """Return a character reference as it is, or a space if it is forbidden or is white space."""
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    is_forbidden = code < 32 or 0xD800 <= code <= 0xDFFF or code in (0xFFFE, 0xFFFF)
    return b" " if is_forbidden else reference[0]


def _refuse_declarations(*declaration: object) -> None:
    """Refuse entity and attribute declarations, which let a few bytes expand into very many."""
    raise ReportError("declares XML entities or attributes, which no test runner does")


class _Element:
    """An element that the parser has entered and not yet left."""

    def __init__(self, tag: str, attributes: dict[str, str]) -> None:
        self.tag = tag
        self.attributes = attributes
        self.name = ".".join(filter(None, (attributes.get("classname"), attributes.get("name"))))
        self.children: frozenset[str] = frozenset()  # of a test case: those in RESULT_TAGS
        self.is_todo = False
        self.holds_node_pass = False


class _CaseCounter:
    """Counts outcomes, as the parser reports the start and the end of each element."""

    def __init__(self, on_case: Callable[[CaseResult], None], exited_zero: bool) -> None:
        self._on_case = on_case
        self._exited_zero = exited_zero
        self.outcomes: Counter[str] = Counter()
        self.failing: list[str] = []
        self.suite_errors = self.retried = self.legacy_executed = 0
        self._open_elements: list[_Element] = []
        #: For each open suite, the outcomes of its test cases by name, file and line.
        self._open_suites: list[dict[tuple[str, str, str], list[str]]] = []
        self._waiting = 0  # how many outcomes those hold

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open_elements[-1] if self._open_elements else None
        if not parent and tag not in SUITE_TAGS:
            known_as = f", as in {OTHER_ROOTS[tag]}" if tag in OTHER_ROOTS else ""
            raise _not_junit(f"its root is <{tag[:40]}>{known_as}")
        if len(self._open_elements) > MAX_DEPTH:
            raise ReportError(f"nests deeper than {MAX_DEPTH} elements")
        if tag == "testsuite":
            self._open_suites.append({})
        elif parent and parent.tag == "testcase" and tag in RESULT_TAGS:
            parent.children |= {tag}
            parent.is_todo |= tag == "skipped" and attributes.get("type") == "todo"
        elif parent and parent.tag in SUITE_TAGS and tag in FAILING_OUTCOMES:
            self.suite_errors += 1
            self._add_failing_name(parent.name)
        self._open_elements.append(_Element(tag, attributes))

    def end_element(self, tag: str) -> None:
        element = self._open_elements.pop()
        if tag == "testcase":
            self._end_case(element)
        elif tag == "testsuite":
            self._end_suite(element)
        if element.holds_node_pass and self._open_elements:
            self._open_elements[-1].holds_node_pass = True

    def _end_case(self, case: _Element) -> None:
        attributes = case.attributes
        outcome, legacy_outcome = _outcomes(
            attributes.get("status", "")[:40], attributes.get("result", "")[:40], case.children
        )
        outcome = "skipped" if case.is_todo else outcome  # such a test is allowed to fail
        case.holds_node_pass = outcome == "passed" and attributes.get("classname") == NODE_CLASS
        if case.name == "TestMain" and (package := self._open_elements[-1].name):  # gotestsum's
            case.name = f"{package}.TestMain"
        self.legacy_executed += legacy_outcome != "skipped"
        self.retried += outcome == "passed" and not case.children.isdisjoint(RETRY_TAGS)
        # Node puts the tests of all files directly under the root, so equal names mean nothing.
        may_repeat = self._open_elements[-1].tag == "testsuite" and attributes.get("name")
        if may_repeat and self._waiting < MAX_WAITING_CASES:
            key = case.name, attributes.get("file", ""), attributes.get("line", "")
            self._open_suites[-1].setdefault(key, []).append(outcome)
            self._waiting += 1
        else:
            self._add_test(case.name, outcome)

    def _end_suite(self, suite: _Element) -> None:
        cases = self._open_suites.pop()
        names_are_unique = suite.attributes.get("tests", "").strip() == str(len(cases))
        for (name, _, _), outcomes in cases.items():
            self._waiting -= len(outcomes)
            for attempts in split_into_tests(outcomes, names_are_unique):
                outcome = final_outcome(attempts, self._exited_zero)
                self.retried += outcome == "passed" and len(attempts) > 1
                self._add_test(name, outcome)
        if suite.holds_node_pass:
            self._on_case(CaseResult(SUITE, f"{NODE_CLASS}.{suite.name}"))

    def _add_test(self, name: str, outcome: str) -> None:
        self.outcomes[outcome] += 1
        self._on_case(CaseResult(outcome, name or "(unnamed)"))
        if outcome in FAILING_OUTCOMES:
            self._add_failing_name(name)

    def _add_failing_name(self, name: str) -> None:
        if len(self.failing) < MAX_FAILING_NAMES:
            self.failing.append(name or "(unnamed)")


@lru_cache(maxsize=256)
def _outcomes(status: str, result: str, children: frozenset[str]) -> tuple[str, str]:
    """Return the outcome of a `testcase` element, and its outcome as earlier releases read it.

    Ratchets rely on the second never changing.
    """
    by_status = OUTCOME_BY_STATUS.get(status.lower(), "passed")
    legacy = most_severe([by_status, *children.difference(RETRY_TAGS)])
    did_not_run = DID_NOT_RUN.fullmatch(status.lower()) or DID_NOT_RUN.fullmatch(result.lower())
    return most_severe([legacy, "skipped" if did_not_run else "passed"]), legacy
