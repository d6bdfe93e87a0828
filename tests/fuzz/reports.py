"""A JUnit report is refused in words, or counted as ElementTree counts it, however it is cut."""

import io
from unittest.mock import patch
from xml.etree import ElementTree

from harness import report

from git_evidence.runner import junit
from git_evidence.runner.capture import Capture
from git_evidence.runner.redact import Redactor

SEEDS = [
    report("", "skipped", "failure", "error").encode(),
    b'\xef\xbb\xbf<testsuite><error/><testcase status="notrun" name="&#27;\x1b&amp;"/></testsuite>',
    b"<!DOCTYPE a [<!ELEMENT a ANY>]><testsuites><!-- c --><testcase>"
    b"<flakyFailure/><system-out><![CDATA[<failure/>&#x1B;]]></system-out></testcase>"
    b'<properties><property name="a" value="b"/><property a="b">c</property></properties>'
    b"</testsuites>",
    '<?xml version="1.0" encoding="UTF-16"?><testsuite><testcase/></testsuite>'.encode("utf-16"),
    b'<?xml version="1.0" encoding="latin-1"?><testsuite name="\xe9"><failure/></testsuite>',
    b'<testsuite tests="2"><testcase name="a&#xFFFF;"><failure/></testcase><testcase name="a "/>'
    b'<testcase name="\xef\xbf\xbf"><skipped type="todo"/><failure/></testcase></testsuite>',
]


def _read(data):
    cases = []
    try:
        tests = junit.read_report(io.BytesIO(data), cases.append)
    except junit.ReportError:
        return None
    counted = [case for case in cases if case.outcome != junit.SUITE]
    assert len(counted) == tests.tests >= tests.failed + tests.errored + tests.skipped
    assert all(case.line.count(b"\n") == 1 for case in cases)
    return tests


def check(data):
    capture = Capture(1 << 20, Redactor([]))
    capture.feed(data)
    capture.to_store()
    tests = _read(data)
    if len(data) < 2000:
        with patch.object(junit, "CHUNK", 16):
            assert _read(data) == tests
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError):
        return
    if tests and b"xmlns" not in data.replace(b"\0", b""):
        cases = list(root.iter("testcase"))
        bad = [case for case in cases if {"failure", "error"} & {child.tag for child in case}]
        bad = [case for case in bad if case.find("skipped[@type='todo']") is None]
        assert len(set(map(_name, cases))) <= tests.tests <= len(cases)
        assert tests.failed + tests.errored >= len(set(map(_name, bad)))


def _name(case):
    return ".".join(filter(None, (case.get("classname"), case.get("name"))))


def target(folder):
    return SEEDS, check
