import io
import json

import pytest
from harness import PROJECT, need_program, report

from git_evidence.runner import junit

PUBLIC = PROJECT.parent / "shared/junit"
MANIFEST = json.loads((PUBLIC / "manifest.json").read_text()) if PUBLIC.is_dir() else []


def counts(data):
    report = junit.read_report(io.BytesIO(data))
    return report.tests, report.failed, report.errored, report.skipped


@pytest.mark.slow
@pytest.mark.parametrize("entry", MANIFEST, ids=[entry["file"] for entry in MANIFEST])
def test_public_reports_give_the_counts_in_their_manifest(plain, entry):
    receipt = plain.receipt("--junit", "r.xml", "--", "cp", PUBLIC / entry["file"], "r.xml")
    expected = entry["counts"]
    assert (receipt["tests"] and {key: receipt["tests"][key] for key in expected}) == expected
    good = expected and expected["tests"] > expected["skipped"]
    good = good and not expected["failed"] and not expected["errored"]
    assert receipt["result"] == ("pass" if good else "fail")


@pytest.mark.external
def test_nodes_own_report_is_read_with_its_escapes(plain):
    need_program("node")
    plain.write(
        "a.test.js",
        "const test = require('node:test');\ntest('good', () => {});\n"
        "test('bad', () => { throw new Error('\\x1b[31mred\\x00') });\n",
    )
    command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination=r.xml"]
    tests = plain.receipt("--junit", "r.xml", "--", *command)["tests"]
    assert (tests["tests"], tests["failed"]) == (2, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_reads_the_same_however_it_was_saved(encoding):
    text = report("", "failure", "skipped").replace("><", ">\r\n<").replace("case0", "café")
    assert counts(text.encode(encoding)) == (3, 1, 0, 1)


def test_blank_lines_before_the_declaration_do_no_harm():
    assert counts(b"\n\n" + report("").encode()) == (1, 0, 0, 0)


@pytest.mark.parametrize("shift", range(-8, 2))
def test_a_forbidden_reference_is_read_wherever_a_chunk_ends(shift):
    start = b"<testsuite><testcase><system-out>".ljust(junit.CHUNK + shift)
    assert counts(start + b"&#x1B;&#27;</system-out></testcase></testsuite>") == (1, 0, 0, 0)


@pytest.mark.parametrize(
    "data",
    [
        b'<!DOCTYPE t [<!ENTITY a "b">]><testsuite>&a;</testsuite>',
        b"<testsuite>" * 1000,
        b'<?xml version="1.0" encoding="nonsense"?><testsuite/>',
        report("").encode() * 2,
    ],
)
def test_a_report_that_no_runner_writes_is_refused(data):
    with pytest.raises(junit.ReportError):
        counts(data)
