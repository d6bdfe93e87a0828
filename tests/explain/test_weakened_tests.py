"""Tests that no longer run are named, and a ratchet refuses fewer of them."""

import pytest
from harness import COPIES_CASES, forged, report, template

from git_evidence.model.cases import CaseResult
from git_evidence.model.lost_tests import lost_tests


def with_cases(repo, *cases):
    repo.commit(files={"cases.xml": report(*cases)})
    return repo.receipt("tests")


@pytest.fixture
@template
def ratchet(counted):
    """Three tests, on the remote's main."""
    counted.policy(tests={**COPIES_CASES, "ratchet": True})
    counted.passes()
    assert counted.push().admitted
    return counted


@pytest.mark.slow
def test_show_and_verify_name_what_vanished_or_became_skipped_since_the_base(counted):
    counted.passes()
    assert counted.push().admitted
    with_cases(counted, "", "")
    with_cases(counted, "", "skipped")
    counted.passes()
    for command in (["show"], ["status"], ["verify", "--base", "origin/main"]):
        result = counted.must("git", "evidence", *command)
        vanished, skipped = (line for line in result.stdout.splitlines() if "weakened" in line)
        assert "vanished" in vanished and vanished.endswith("suite.case2")
        assert "skipped" in skipped and skipped.endswith("suite.case1")
    assert counted.push().admitted


@pytest.mark.slow
def test_with_no_remote_the_nearest_ancestor_with_a_receipt_is_the_base(counted):
    counted.passes()
    counted.commit(files={"app.txt": "untested\n"})
    with_cases(counted, "", "", "", "")
    assert counted.show()["checks"][0]["weakened"] is None
    with_cases(counted, "")
    assert len(counted.show()["checks"][0]["weakened"]["vanished"]) == 3


@pytest.mark.slow
def test_another_clone_has_the_counts_and_with_the_artifacts_the_names(counted):
    for cases in (["", ""], [""]):
        with_cases(counted, *cases)
        counted.passes()
        assert counted.push().admitted
    clone = counted.clone()
    clone.sync()
    assert "1 fewer test ran" in clone.evidence("verify", "--base", "HEAD~").stdout
    counted.sync("--artifacts")
    clone.sync("--artifacts")
    assert "suite.case1" in clone.evidence("verify", "--base", "HEAD~").stdout


def test_a_module_that_failed_to_load_is_no_vanished_test():
    before = [
        CaseResult("error", "tests.a"),
        CaseResult("error", "tests.b"),
        *[CaseResult("passed", "twin")] * 2,
    ]
    after = [CaseResult("passed", "tests.a.one"), CaseResult("passed", "twin")]
    assert lost_tests(before, after) == (["tests.b", "twin"], [], 1)


@pytest.mark.slow_variants
@pytest.mark.parametrize("cases", [("", ""), ("", "", "skipped")])
@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_ratchet_refuses_fewer_executed_tests_until_waived(ratchet, enforcer, cases, branch):
    with_cases(ratchet, *cases)
    assert "ratchet asks for the 3" in ratchet.passes().stderr
    push = enforcer(ratchet, f"HEAD:refs/heads/{branch}")
    assert push.refused and "2 executed tests" in push.output and "evidence waive" in push.output
    assert ratchet.verify("--base", "origin/main") == 1 and not ratchet.show()["admitted"]
    ratchet.follow(ratchet.evidence("show"))
    assert ratchet.states() == {"tests": "waived"}
    assert enforcer(ratchet, f"HEAD:refs/heads/{branch}").admitted


@pytest.mark.slow
def test_a_ratchet_moves_with_the_default_branch(ratchet):
    start = ratchet.git("rev-parse", "HEAD")
    with_cases(ratchet, "", "", "", "")
    assert ratchet.push().admitted
    with_cases(ratchet, "", "", "", "skipped")
    assert ratchet.push().refused
    ratchet.git("switch", "-qc", "older", start)
    ratchet.commit(files={"app.txt": "two\n"})
    ratchet.passes()
    assert ratchet.push().admitted


@pytest.mark.slow
def test_a_base_with_no_receipt_sets_no_mark_and_a_failing_one_does(ratchet):
    ratchet.commit(files={"cases.xml": report("", "", "failure")})
    ratchet.push_ungated()
    with_cases(ratchet, "", "")
    assert "has no mark" in ratchet.must("git", "evidence", "verify").stdout
    ratchet.evidence("run", "--commit", "HEAD~")
    assert ratchet.verify() == 1


def test_a_host_is_held_to_its_own_count(ratchet):
    base = ratchet.show()["receipts"][0]
    elsewhere = {"host": base["host"] | {"id": "other"}, "tests": base["tests"] | {"tests": 9}}
    ratchet.add_note(forged(base, **elsewhere))
    ratchet.add_note(forged(base, tests=base["tests"] | {"tests": 1}))
    ratchet.commit(files={"app.txt": "two\n"})
    ratchet.passes()
    assert ratchet.verify() == 0
    with_cases(ratchet, "", "")
    assert ratchet.show()["checks"][0]["ratchet"] == {"has": 2, "had": 3, "base": base["commit"]}


def test_a_commit_cannot_switch_its_ratchet_off(ratchet):
    ratchet.policy(tests=COPIES_CASES)
    with_cases(ratchet, "")
    push = ratchet.push()
    assert push.refused and "ratchet" in push.stderr


def test_a_ratchet_needs_a_report(repo):
    repo.policy(tests={"run": ["true"], "ratchet": True})
    assert "ratchet needs a report" in repo.evidence("run").stderr


@pytest.mark.slow
def test_a_shallow_clone_says_that_it_cannot_find_the_mark(each_git, ratchet):
    ratchet.git("switch", "-qc", "topic")
    with_cases(ratchet, "")
    ratchet.push_ungated()
    ratchet.sync()
    clone = ratchet.clone("--depth=1", "--no-single-branch", "--branch=topic")
    clone.sync()
    assert "too shallow" in clone.evidence("status").stdout
    assert [clone.verify("--base", "origin/main", *more) for more in ([], ["--fetch"])] == [2, 1]


@pytest.mark.slow
def test_a_failing_freeze_at_the_base_sets_the_mark(ratchet):
    ratchet.commit(files={"cases.xml": report("", "", "failure")})
    ratchet.push_ungated()
    ratchet.evidence("freeze", "--check", "tests")
    with_cases(ratchet, "", "")
    assert ratchet.push().refused


@pytest.mark.slow
def test_damaged_outcomes_leave_show_with_the_counts(counted):
    digest = counted.receipt("tests")["outcomes"]
    counted.commit(files={"cases.xml": report("")})
    counted.passes()
    counted.damage(digest)
    assert "weakened" in counted.must("git", "evidence", "show").stdout
