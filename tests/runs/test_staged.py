"""`run --staged`: the index is tested, in a copy."""

import pytest


def test_a_partial_commit_has_its_receipt(repo):
    repo.policy(tests="grep good code && test ! -e scratch")
    repo.write("code", "good")
    repo.git("add", "code")
    repo.write("code", "bad")
    repo.write("scratch", "")
    repo.passes("--staged")
    assert repo.git("status", "--short").split() == ["AM", "code", "??", "scratch"]
    repo.git("commit", "-m", "Only a part")
    assert repo.push().admitted


@pytest.mark.slow
def test_the_hint_to_start_afresh_tests_the_index_again(repo):
    repo.policy(tests={"run": "test ! -e cache && mkdir cache && test ! -e bad", "keep": ["cache"]})
    repo.passes("--staged")
    repo.write("code", "")
    repo.git("add", "code")
    repo.write("bad", "")
    repo.follow(repo.evidence("run", "--staged"))
    repo.git("commit", "-m", "Only a part")
    assert repo.push().admitted


@pytest.mark.slow
def test_as_a_pre_commit_hook_it_tests_what_that_commit_will_hold(plain):
    plain.commit(files={"code": "bad", "other": ""})
    plain.policy(tests="grep good code && test ! -s other")
    plain.write(".git/hooks/pre-commit", "#!/bin/sh\ngit evidence run --staged", executable=True)
    plain.write("other", "staged, and not committed")
    plain.git("add", "other")
    plain.write("code", "good")
    plain.git("commit", "-m", "Only this path", "code")
    assert plain.states() == {"tests": "pass"}


@pytest.mark.slow
def test_an_index_that_cannot_be_tested_is_named(plain):
    plain.write(".evidence.toml", '[checks.tests]\nrun = "true"\n')
    unstaged = plain.evidence("run", "--staged")
    assert unstaged.code == 2 and ".evidence.toml is not staged" in unstaged.stderr
    assert "not both" in plain.evidence("run", "--staged", "--commit", "HEAD").stderr
    plain.commit(files={"code": "first"})
    plain.commit(files={"code": "second"})
    plain.commit(files={"code": "third"})
    plain.call("git", "revert", "HEAD~")
    conflict = plain.evidence("run", "--staged")
    assert conflict.code == 2 and "it has conflicts" in conflict.stderr
