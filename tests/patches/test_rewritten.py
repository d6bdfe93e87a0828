"""A change that edits the tests which it breaks is told from one that keeps them."""

import pytest
from harness import CALC, asserting, edit

from git_evidence.model.cases import CaseResult
from git_evidence.patches.proof_rules import rewritten_names

BROKEN = CALC.replace("a - b", "2 * a")
TO_FIT = asserting(test_one="add(0, 0) == 0 + 0", test_two="add(1, 0) == 2")
REWRITE = edit("app.txt", "one", "two") + edit("tests/want", "one", "two")


def prove(repo):
    return repo.evidence("prove", "--json", "--base", "origin/main")


def test_prove_names_the_old_test_that_was_edited_to_fit_and_refuses_nothing(calc):
    calc.commit(files={"calc.py": BROKEN, "tests/test_calc.py": TO_FIT})
    result = prove(calc)
    assert result.code == 0 and result.json["rewritten"] == ["tests.test_calc.test_two"]
    assert "1 test rewritten" in result.stderr and calc.push().admitted


@pytest.mark.slow
def test_a_test_that_is_added_to_an_old_file_is_not_rewritten(calc):
    calc.write("calc.py", CALC.replace("-", "+"))
    old = (calc.path / "tests/test_calc.py").read_text()
    calc.write("tests/test_calc.py", old + asserting(test_sum="add(1, 1) == 2"))
    result = prove(calc)
    assert result.code == 0 and result.json["rewritten"] == [] and "warning" not in result.stderr


@pytest.mark.slow
def test_try_names_a_failing_test_that_the_patch_edits_in_place_of_the_code(calc):
    calc.write("tests/test_new.py", asserting(test_sum="add(1, 1) == 2"))
    patch = edit("tests/test_new.py", "    assert add(1, 1) == 2", "    assert add(1, 1) == 0")
    trial = calc.trial(patch, "--check", "tests", "--apply")
    assert trial["applied"] and trial["rewritten"] == ["tests.test_new.test_sum"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "setup", "rewritten"),
    [
        ("cmp app.txt tests/want", "true", ["tests/want"]),
        ("true", "true", []),
        ("true", "cmp app.txt tests/want", None),
    ],
)
def test_the_run_of_the_old_tests_counts_for_no_commit(repo, command, setup, rewritten):
    repo.write("tests/want", "one\n")
    repo.policy(build=["true"], tests={"run": command, "setup": setup, "needs": ["build"]})
    trial = repo.trial(REWRITE, "--check", "tests")
    assert trial["candidate"] and trial["rewritten"] == rewritten
    repo.commit(files={"app.txt": "two\n"})  # the very tree of that run
    assert repo.show()["receipts"] == [] and repo.push().refused


@pytest.mark.slow
def test_nothing_more_runs_unless_an_existing_test_file_is_edited(repo, tmp_path):
    repo.write("tests/want", "one\n")
    repo.policy(tests=f"echo >> {tmp_path}/runs")
    patch = edit("app.txt", "one", "two") + edit("tests/new", None, "x")
    assert repo.trial(patch, "--check", "tests")["rewritten"] == []
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_test_that_a_failed_run_never_reached_is_not_taken_for_removed():
    failing = {"edited", "still failing", "absent"}
    after = [CaseResult("skipped", "edited"), CaseResult("failure", "still failing")]
    assert rewritten_names(failing, after, has_passed=False) == ["edited"]
    assert rewritten_names(failing, after[:1], has_passed=True) == sorted(failing)
