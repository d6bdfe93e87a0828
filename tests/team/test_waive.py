import pytest


def test_a_waiver_admits_and_is_shown_with_its_author_and_reason(repo):
    repo.policy(tests=["false"])
    repo.evidence("run")
    assert repo.evidence("waive", "tests", "--reason", "the registry is down").code == 0
    assert repo.states() == {"tests": "waived"}
    push = repo.push()
    assert push.admitted
    for text in (push.stderr, repo.evidence("show").stdout):
        assert "Tester <tester@example.com>" in text and "the registry is down" in text


def test_a_waiver_is_for_one_check_on_one_tree(repo):
    repo.policy(tests=["false"], lint=["false", "lint"])
    repo.evidence("waive", "tests", "--reason", "outage")
    assert repo.states() == {"tests": "waived", "lint": "missing"}
    repo.evidence("waive", "lint", "--reason", "outage")
    repo.git("commit", "--amend", "-m", "Reworded")
    assert repo.evidence("verify").code == 0
    repo.commit(files={"app.txt": "two\n"})
    assert repo.push().refused


@pytest.mark.slow
def test_a_waived_check_still_runs_and_its_pass_is_shown(repo):
    repo.policy(tests=["echo", "ran"])
    repo.evidence("waive", "tests", "--reason", "outage")
    assert repo.passes().stdout == "ran\n"
    assert repo.states() == {"tests": "pass"}


def test_with_no_policy_a_waiver_lifts_a_standing_failure(repo):
    repo.evidence("run", "--", "false")
    repo.passes("--", "true")
    repo.follow(repo.push(), 1)
    assert repo.push().admitted


def test_a_waiver_is_for_the_commit_whatever_is_on_disk(repo):
    first = repo.git("rev-parse", "HEAD")
    repo.commit(files={"app.txt": "two\n"})
    repo.write("scratch.txt", "")
    waiver = repo.evidence("waive", "--commit", first, "--reason", "old", "--json").json["waivers"]
    assert waiver[0]["subject"] == repo.git("rev-parse", f"{first}^{{tree}}")
    assert [repo.evidence("verify", rev).code for rev in (first, "HEAD")] == [0, 1]


@pytest.mark.slow
def test_a_waiver_needs_a_reason_and_a_known_check(repo):
    assert repo.evidence("waive", "tests", "--reason", "no policy yet").code == 2
    repo.policy(tests=["true"])
    for arguments in (["tests"], ["tests", "--reason", " "], ["test", "--reason", "x"]):
        assert repo.evidence("waive", *arguments).code == 2
    unnamed = repo.evidence("waive", "--reason", "everything")
    assert unnamed.code == 2 and "git evidence waive tests" in unnamed.stderr
    assert repo.push().refused
