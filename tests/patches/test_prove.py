"""Red, then green."""

import pytest
from harness import CALC, COPIES_CASES, asserting, files_in, report

from git_evidence.patches.proof_rules import in_files, is_test_file

FIXED = CALC.replace("-", "+")
SHOWS_IT = asserting(test_sum="add(1, 1) == 2", test_zero="add(0, 0) == 0")


def prove(repo, *args, **options):
    result = repo.evidence("prove", "--json", "--base", "origin/main", *args, **options)
    assert result.code == (0 if result.json["proven"] else 1), result
    return result.json


def test_it_lists_the_tests_that_went_from_failing_to_passing_and_records_both_runs(calc):
    calc.write("calc.py", FIXED)
    calc.write("tests/test_new.py", SHOWS_IT)
    before = files_in(calc.path, skip=".git")
    proof = prove(calc)
    assert proof["proven"] and proof["tests"] == ["tests.test_new.test_sum"]
    assert [receipt["result"] for receipt in proof["receipts"]] == ["fail", "pass"]
    assert "test_sum" in calc.evidence("cat", proof["red"]).stdout
    assert files_in(calc.path, skip=".git") == before
    calc.commit()
    assert calc.push().admitted


@pytest.mark.slow
def test_tests_that_pass_without_the_change_prove_nothing(calc):
    calc.commit(files={"calc.py": FIXED, "tests/test_new.py": asserting(test_x="add(2, 0) == 2")})
    result = calc.evidence("prove", "tests", "--base", "HEAD~")
    assert result.code == 1 and "prove nothing" in result.stdout


@pytest.mark.slow
def test_an_old_failure_at_the_base_does_not_vouch_for_the_new_tests(calc):
    calc.commit(files={"tests/test_old.py": SHOWS_IT})
    calc.push_ungated()
    calc.commit(files={"calc.py": FIXED, "tests/test_new.py": asserting(test_sum="True")})
    assert "prove nothing" in prove(calc)["why"]


@pytest.mark.slow
def test_tests_of_a_new_module_could_not_be_loaded_on_the_base(calc):
    calc.write("more.py", "ONE = 1\n")
    calc.write("tests/test_more.py", "from more import ONE\n" + asserting(test_it="ONE"))
    proof = prove(calc, env={"PYTEST_ADDOPTS": "--tb=no"})
    assert proof["proven"] and proof["not_loaded"] == ["tests.test_more.test_it"]


@pytest.mark.slow
@pytest.mark.parametrize(("also", "why"), [({"app.txt": "two"}, "change too"), ({}, "only tests")])
def test_tests_that_still_fail_are_no_proof(calc, also, why):
    calc.commit(files={"tests/test_new.py": SHOWS_IT, **also})
    assert why in prove(calc)["why"]


@pytest.mark.slow
def test_tests_by_other_names_are_given_as_a_pathspec_and_need_no_report(repo):
    repo.write("checks/want", "one\n")
    repo.policy(lint=["true"], verify=["cmp", "app.txt", "checks/want"])
    repo.push_ungated()
    repo.commit(files={"app.txt": "two\n", "checks/want": "two\n"})
    none = repo.evidence("prove", "--base", "origin/main")
    assert none.code == 2 and "--tests" in none.stderr
    assert prove(repo.at("checks"), "--tests", ".")["files"] == ["checks/want"]


@pytest.mark.slow
def test_what_the_base_gained_since_is_no_part_of_the_change(calc):
    start = calc.git("rev-parse", "HEAD")
    calc.commit(files={"calc.py": FIXED})
    calc.push_ungated()
    calc.git("switch", "-qc", "topic", start)
    calc.commit(files={"calc.py": FIXED, "tests/test_new.py": SHOWS_IT})
    proof = prove(calc)
    assert proof["proven"] and proof["base"] == start


@pytest.mark.slow
def test_a_command_that_cannot_start_in_a_copy_decides_nothing(repo):
    repo.write("tests/new", "")
    repo.policy(tests=[".venv/bin/pytest"])
    result = repo.evidence("prove", "--base", "HEAD~")
    assert result.code == 2 and "did not finish" in result.stdout and "`setup`" in result.stderr


def test_the_usual_names_of_test_files():
    tests = """tests/data.json test_a.py pkg/a_test.go src/a.test.tsx a.spec.js src/__tests__/a.js
        src/test/java/A.java ParserTest.kt spec/a_spec.rb conftest.py App.Tests/A.cs test.sh"""
    others = "latest.py contest/a.py src/attest.go testing.md Testament.txt protest_a.py EDIT.md"
    assert [path for path in tests.split() if not is_test_file(path)] == []
    assert [path for path in others.split() if is_test_file(path)] == []


@pytest.mark.slow
def test_a_test_that_the_base_never_reached_decides_nothing(calc):
    calc.commit(files={"tests/test_old.py": "import more\n" + asserting(test_old="True")})
    calc.commit(files={"more.py": "", "tests/test_new.py": asserting(test_new="True")})
    result = calc.evidence("prove", "--base", "HEAD~", env={"PYTEST_ADDOPTS": "--tb=no"})
    assert result.code == 2 and "cannot tell" in result.stdout


@pytest.mark.slow
def test_a_timeout_on_the_base_shows_no_test_failing(counted):
    counted.policy(
        tests={**COPIES_CASES, "run": "test -e fast || sleep 60; cp cases.xml junit.xml"}
    )
    counted.commit(files={"fast/x": "", "tests/suite.txt": ""})
    assert counted.evidence("prove", "--base", "HEAD~", "--timeout", "1").code == 2


@pytest.mark.slow
def test_a_new_script_that_the_check_names_runs_on_the_base_too(repo):
    repo.write("ci.sh", "true\n")
    repo.write("tests/new", "")
    repo.policy(tests="sh ci.sh")
    result = repo.evidence("prove", "--base", "HEAD~")
    assert result.code == 1 and "prove nothing" in result.stdout


def test_a_test_is_placed_by_the_whole_of_the_path_that_its_name_gives():
    own = {"a.tests.test_m.Case.test_x[1.5]", "com.x.FooTest.works", "src/a.test.js.adds"}
    others = {"b.tests.test_m.test_x", "c.test_x", "test.adds"}
    files = ["a/tests/test_m.py", "src/test/java/com/x/FooTest.java", "web/src/a.test.js"]
    assert in_files(own | others, [*files, "test_m.py", "test_x.py"]) == own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("base", "red", "tests"),
    [
        ([""], ["", "failure"], ["suite.case1"]),
        (["failure"], ["failure", ""], []),
        (["failure"], ["failure"], None),
        ([""], None, ["suite.case1"]),
        (None, None, None),
    ],
    ids=["turned", "failing anyway", "stopped early", "does not build", "never built"],
)
def test_where_names_do_not_tell_the_bases_own_tests_do(repo, base, red, tests):
    """The check reports the file that is named after the code and the tests together."""
    for name, cases in {"oneold": base, "onenew": red, "twonew": ["", ""]}.items():
        if cases:
            repo.write(f"{name}.xml", report(*cases))
    repo.write("tests/which", "old")
    repo.policy(
        tests={**COPIES_CASES, "run": 'cp "$(cat app.txt)$(cat tests/which).xml" junit.xml'}
    )
    repo.commit(files={"app.txt": "two", "tests/which": "new"})
    result = repo.evidence("prove", "--json", "--base", "HEAD~")
    assert result.json["tests"] == (tests or [])
    assert result.code == (2 if tests is None else 0 if tests else 1)
