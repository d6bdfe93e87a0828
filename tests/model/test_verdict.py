"""The gate's rules, without a repository."""

import pytest
from harness.records import stored_record
from hypothesis import given
from hypothesis import strategies as st

from git_evidence.model.note import Note
from git_evidence.model.policy import Check
from git_evidence.model.trust import TRUST_ANYONE
from git_evidence.model.verdict import judge_check, records_of

CHECK = Check("tests", "true")


def receipt(result, *superseded, host="laptop", kind="run", **fields):
    usual = {"check": "tests", "subject": "tree", "definition": CHECK.definition}
    ids = [failure.id for failure in superseded]
    outcome = {"result": result, "exit_code": 0, "reason": "why", "supersedes": ids}
    return stored_record(kind, **usual | outcome | {"host": {"class": host}} | fields)


def state(*records):
    on_tree = Note(records, 0).by_subject.get("tree", ())
    verdict = judge_check(CHECK, TRUST_ANYONE, records_of(CHECK, "tree", on_tree))
    assert verdict.refuses == (verdict.state not in ("pass", "flaky", "waived"))
    return verdict.state


FAILED, FAILED_CLEAN = receipt("fail"), receipt("fail", clean_copy=True)


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([], "missing"),
        ([receipt("pass", subject="other")], "missing"),
        ([receipt("pass", definition="other")], "missing"),
        ([receipt("pass", check=None)], "missing"),
        ([receipt("pass"), receipt("void"), receipt("unfinished")], "pass"),
        ([FAILED, receipt("pass")], "fail"),
        ([FAILED, receipt("pass", FAILED)], "flaky"),
        ([FAILED, receipt("pass", FAILED), receipt("fail")], "fail"),
        ([FAILED, receipt("void", FAILED), receipt("pass")], "fail"),
        ([FAILED, receipt("pass", FAILED, host="ci")], "fail"),
        ([FAILED, receipt("pass", FAILED, subject="other"), receipt("pass")], "fail"),
        ([FAILED_CLEAN, receipt("pass", FAILED_CLEAN)], "fail"),
        ([FAILED_CLEAN, receipt("pass", FAILED_CLEAN, clean_copy=True)], "flaky"),
        ([receipt("fail", check="its former name"), receipt("pass")], "fail"),
        ([FAILED, receipt("", kind="waiver")], "waived"),
        ([FAILED, receipt("", kind="waiver", definition="other")], "fail"),
        ([receipt("pass", kind="a later kind")], "missing"),
    ],
)
def test_the_state_of_a_check(records, expected):
    assert state(*records) == expected


@given(st.lists(st.sampled_from(["pass", "fail", "void", "unfinished"]), max_size=8), st.randoms())
def test_the_last_finished_run_decides_in_whatever_order_the_lines_come(results, chooser):
    records = []
    for result in results:
        failures = [record for record in records if record.result == "fail"]
        records.append(receipt(result, *failures, started_at=str(chooser.random())))
    chooser.shuffle(records)
    finished = [result for result in results if result in ("pass", "fail")]
    assert (state(*records) in ("pass", "flaky")) == (finished[-1:] == ["pass"])
