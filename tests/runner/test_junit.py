import io
import json

import pytest
from harness import PROJECT, need_program, report, writes

from git_evidence.runner import junit

PUBLIC = PROJECT.parent / "shared/junit"
MANIFEST = json.loads((PUBLIC / "manifest.json").read_text()) if PUBLIC.is_dir() else []


def counts(data, exited_zero=True):
    report = junit.read_report(io.BytesIO(data), exited_zero=exited_zero)
    return report.tests, report.failed, report.errored, report.skipped


def repeats(*children, total=None):
    """A suite whose test cases all have one name. Its header counts each, unless told otherwise."""
    cases = (f'<testcase name="a">{f"<{tag}/>" if tag else ""}</testcase>' for tag in children)
    return f'<testsuite tests="{total or len(children)}">{"".join(cases)}</testsuite>'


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
        "test('bad', () => { throw new Error('\\x1b[31mred\\x00') });\n"
        "test('bad', () => {});\ntest('odd \\uffff', () => {});\n"
        "test('later', { todo: true }, () => { throw new Error('not yet') });\n",
    )
    command = ["node", "--test", "--test-reporter=junit", "--test-reporter-destination=r.xml"]
    tests = plain.receipt("--junit", "r.xml", "--", *command)["tests"]
    assert (tests["tests"], tests["failed"], tests["skipped"]) == (5, 1, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_reads_the_same_however_it_was_saved(encoding):
    text = report("", "failure", "skipped").replace("><", ">\r\n<").replace("case0", "café")
    assert counts(text.encode(encoding)) == (3, 1, 0, 1)


def test_blank_lines_before_the_declaration_do_no_harm():
    assert counts(b"\n\n" + report("").encode()) == (1, 0, 0, 0)


@pytest.mark.parametrize(
    "text", ["&#x1B;&#27;", "\uffff\ufffe", "&#xFFFF;&#65534;", "&#55357;&#xde00;", "\ud83d"]
)
def test_a_forbidden_character_is_read_wherever_a_chunk_ends(text):
    for shift in range(-10, 2):
        start = b"<testsuite><testcase ".ljust(junit.CHUNK + shift - len('name="'))
        rest = f'name="{text}é&#xe9;"><failure/></testcase></testsuite>'
        report = junit.read_report(io.BytesIO(start + rest.encode(errors="surrogatepass")))
        assert [name.strip() for name in report.failing] == ["éé"]


@pytest.mark.parametrize(
    "attributes",
    [
        'status="untested"',  # behave
        'status="untested_undefined"',
        'status="notrun" result="suppressed"',  # GoogleTest
        'status="run" result="skipped"',
        'status="disabled"',  # CTest
        'status="Not Run"',
        'result="Ignored"',
    ],
)
def test_a_test_that_did_not_run_is_skipped_unless_it_also_failed(attributes):
    for child, expected in (("", (1, 0, 0, 1)), ("<failure/>", (1, 1, 0, 0))):
        text = f"<testsuite><testcase {attributes}>{child}</testcase></testsuite>"
        assert counts(text.encode()) == expected


def test_a_dry_run_is_no_pass(plain):
    text = '<testsuite tests="1" skipped="0"><testcase name="a" status="untested"/></testsuite>'
    receipt = plain.receipt("--junit", "r.xml", "--", *writes("r.xml", text))
    assert receipt["result"] == "fail" and "0 executed tests" in receipt["reason"]


@pytest.mark.parametrize(
    ("text", "after_exit_0", "after_exit_1"),
    [
        (repeats("", "", "", total=1), (1, 0, 0, 0), None),  # pytest-rerunfailures
        (repeats("", "", "failure", total=1), (1, 1, 0, 0), None),
        (repeats("", "skipped", total=1), (1, 0, 0, 1), None),
        (repeats("", "", ""), (3, 0, 0, 0), None),  # mocha's distinct tests
        (repeats("", "failure"), (2, 1, 0, 0), None),
        (repeats("skipped", ""), (2, 0, 0, 1), None),
        (repeats("failure", ""), (1, 0, 0, 0), (1, 1, 0, 0)),  # gotestsum and Gradle
        (repeats("error", "failure", "", ""), (1, 0, 0, 0), (1, 0, 1, 0)),
        (repeats("failure", "failure"), (1, 1, 0, 0), None),
        (repeats("failure", "", "failure"), (1, 1, 0, 0), None),
        (repeats("failure", "skipped"), (1, 1, 0, 0), None),
    ],
)
def test_repeats_are_one_test_only_after_a_failure_or_if_the_total_says_so(
    text, after_exit_0, after_exit_1
):
    assert counts(text.encode()) == after_exit_0
    assert counts(text.encode(), exited_zero=False) == (after_exit_1 or after_exit_0)


@pytest.mark.parametrize(
    "text",
    [
        f"<testsuites>{repeats('failure')}{repeats('')}</testsuites>",
        repeats("failure", "").replace("testsuite", "testsuites"),
        repeats("failure", "").replace(' name="a"', ""),
        repeats("failure", "").replace(" name", ' classname="b" name', 1),
        repeats("failure", "").replace(" name", ' file="b.js" name', 1),
    ],
)
def test_a_pass_of_another_test_lifts_no_failure(text):
    assert counts(text.encode()) == (2, 1, 0, 0)


@pytest.mark.slow_variants
@pytest.mark.parametrize("text", [repeats("failure", ""), repeats("flakyFailure")])
def test_a_pass_on_the_runners_own_retry_is_a_pass_that_says_so(plain, text):
    run = plain.passes("--junit", "r.xml", "--", *writes("r.xml", text))
    assert "1 passed (1 on a retry)" in run.stderr


def test_a_failure_stays_named_if_the_runner_exits_1(plain):
    run = f"echo '{repeats('failure', '')}' > r.xml; exit 1"
    assert plain.receipt("--junit", "r.xml", "--", "sh", "-c", run)["tests"]["failing"] == ["a"]


@pytest.mark.parametrize(("kind", "expected"), [("todo", (1, 0, 0, 1)), ("skipped", (1, 1, 0, 0))])
def test_only_a_todo_may_fail(kind, expected):
    text = f'<testsuites><testcase><skipped type="{kind}"/><failure/></testcase></testsuites>'
    assert counts(text.encode()) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("TAP version 13\nok 1 - a\n1..1\n", "TAP"),
        ("# a comment\nnot ok 1 a\n", "TAP"),
        ('<?xml version="1.0"?>\n<TestRun xmlns="urn:x"><Results/></TestRun>', "TRX"),
        ('\n{"numPassedTests": 1}', "JSON"),
        (f"> shop@1.0.0 test\n{report('')}", "does not start with XML"),
    ],
)
def test_another_format_is_named_and_not_called_truncated(text, sign, encoding):
    with pytest.raises(junit.ReportError, match=f"^is not a JUnit report: .*{sign}"):
        counts(text.encode(encoding))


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
