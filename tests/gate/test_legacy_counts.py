"""A ratchet compares like with like when an earlier release wrote the base's receipt."""

import pytest
from harness import COPIES_CASES, forged, template

from git_evidence.model.refs import ARTIFACTS_REF


def cases(names, untested=""):
    """A report as pytest-rerunfailures writes it, with a test case for each letter."""
    body = "".join(f'<testcase name="{name}"/>' for name in names)
    body += "".join(f'<testcase name="{name}" status="untested"/>' for name in untested)
    return f'<testsuite tests="{len({*names, *untested})}">{body}</testsuite>'


def passes_with(repo, *report):
    repo.commit(files={"cases.xml": cases(*report), "app.txt": "changed\n"})
    repo.passes()


@pytest.fixture
@template
def old_base(repo):
    """On main three tests ran, and the only receipt says six: two retries and an untested one."""
    repo.write(".gitignore", "junit.xml\n")
    repo.write("cases.xml", cases("aaabc", untested="d"))
    repo.policy(tests={**COPIES_CASES, "ratchet": True})
    receipt = repo.receipt()
    assert (receipt["tests"]["tests"], receipt["tests"]["legacy_executed"]) == (4, 6)
    repo.git("update-ref", "-d", "refs/notes/evidence")
    counts = {"tests": 6, "failed": 0, "errored": 0, "skipped": 0, "failing": []}
    repo.add_note(forged(receipt, tests=counts))
    assert repo.push().admitted
    return repo


def test_the_bases_reports_are_counted_again(old_base):
    passes_with(old_base, "abc")
    (check,) = old_base.show()["checks"]
    assert (check["ratchet"], check["weakened"]) == (None, None)
    assert old_base.push().admitted


def test_retries_do_not_hide_a_test_that_is_gone(old_base):
    passes_with(old_base, "aaaaab")
    assert old_base.push().refused
    (check,) = old_base.show()["checks"]
    assert (check["ratchet"]["had"], check["weakened"]["vanished"]) == (3, ["c"])


@pytest.mark.slow
def test_without_those_reports_both_runs_are_counted_in_the_old_way(old_base, enforcer):
    old_base.git("update-ref", "-d", ARTIFACTS_REF)
    passes_with(old_base, "aaabc", "d")
    assert old_base.show()["checks"][0]["weakened"] is None
    assert enforcer(old_base).admitted


@pytest.mark.slow
def test_a_refusal_that_may_be_for_retries_says_how_to_count_again(old_base, enforcer):
    old_base.git("update-ref", "-d", ARTIFACTS_REF)
    passes_with(old_base, "abc")
    push = enforcer(old_base)
    assert push.refused and "an earlier release also counted any retries" in push.output
    (hint,) = (line for line in push.output.splitlines() if "count its tests again" in line)
    old_base.git("switch", "-q", "--detach", "origin/main")
    old_base.must("sh", "-c", hint.rpartition(": ")[2])
    old_base.git("switch", "-q", "main")
    assert enforcer(old_base).admitted
