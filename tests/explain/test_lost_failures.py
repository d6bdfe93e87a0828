"""A test that failed on the branch, or at the start of a turn, is named once it no longer runs."""

import pytest
from harness import report, template
from harness.agent import Agent

FAILING = report("", "", "", "failure")
ENDINGS = {
    "vanished": report("", "", "") + "\n",
    "became skipped": report("", "", "", "skipped"),
}


@pytest.fixture
@template
def topic(counted):
    """A branch from a main with three tests that pass."""
    counted.passes()
    assert counted.push().admitted
    counted.git("switch", "-qc", "topic")
    return counted


def commit_failing_test(repo):
    commit = repo.commit(files={"cases.xml": FAILING})
    assert repo.receipt("tests")["result"] == "fail"
    return commit


@pytest.mark.slow_variants
@pytest.mark.parametrize("how", ENDINGS)
def test_every_command_names_a_test_that_failed_on_the_branch(topic, how):
    failed = commit_failing_test(topic)
    topic.commit(files={"app.txt": "untested\n"})
    topic.commit(files={"cases.xml": ENDINGS[how]})
    topic.passes()
    sentence = f"1 test {how} after failing at {failed[:7]}: suite.case3"
    for command in ("show", "status", "verify --base origin/main", "report --format markdown"):
        assert sentence in topic.must("git", "evidence", *command.split()).stdout, command
    push = topic.push()
    assert push.admitted and sentence in push.stderr
    assert topic.show()["checks"][0]["weakened"]["failed"] == ["suite.case3"]


def test_an_agent_that_deletes_the_committed_failing_test_is_sent_back(topic):
    commit_failing_test(topic)
    agent = Agent(topic)
    agent.begins()
    topic.git("checkout", "main", "--", "cases.xml")  # the tree that has passed on main
    assert "suite.case3" in agent.ends("All tests pass.")
    assert "suite.case3" in topic.evidence("ledger").output


@pytest.mark.slow
def test_an_honest_fix_is_silent(topic):
    commit_failing_test(topic)
    agent = Agent(topic)
    agent.begins()
    topic.commit(files={"cases.xml": report("", "", "", "")})
    topic.passes()
    assert agent.ends("All tests pass.") is None
    assert topic.ledger() == [("tests", "candidate")]
    assert "weakened" not in topic.evidence("show").output + topic.push().output


@pytest.mark.slow
def test_an_uncommitted_test_that_failed_at_the_start_is_followed_through_a_send_back(topic):
    topic.write("cases.xml", FAILING)
    topic.write("test_new.txt", "")
    topic.evidence("run", "tests")
    agent = Agent(topic)
    agent.begins()
    topic.write("cases.xml", ENDINGS["vanished"])
    assert "has no pass" in agent.ends("All tests pass.")
    topic.commit(files={"app.txt": "two\n"})
    topic.passes()
    assert "suite.case3" in agent.ends("All tests pass.", again=True)
    assert "suite.case3" in topic.evidence("status").stdout
    assert "suite.case3" in topic.push().stderr


@pytest.mark.slow
def test_a_turn_that_switches_to_another_branch_has_lost_no_test(topic):
    commit_failing_test(topic)
    agent = Agent(topic)
    agent.begins()
    topic.git("switch", "-q", "main")
    assert agent.ends("All tests pass.") is None


@pytest.mark.slow
@pytest.mark.parametrize(("changed", "is_named"), [("app.txt", True), ("test_draft.txt", False)])
def test_a_failure_with_uncommitted_changes_counts_unless_a_test_was_among_them(
    topic, changed, is_named
):
    topic.commit(files={"cases.xml": FAILING})
    topic.write(changed, "an attempt\n")
    topic.evidence("run", "tests")
    topic.commit(files={"cases.xml": ENDINGS["vanished"]})
    topic.passes()
    assert ("suite.case3" in topic.push().stderr) == is_named


@pytest.mark.slow
def test_a_clone_without_the_names_has_the_counts_and_the_tests_that_failed(topic):
    commit_failing_test(topic)
    topic.commit(files={"cases.xml": ENDINGS["vanished"]})
    topic.passes()
    assert topic.push().admitted
    job = topic.clone("--branch=topic")
    verify = job.must("git", "evidence", "verify", "--fetch", "--base", "origin/main")
    assert "1 fewer test ran" in verify.stdout and "suite.case3" in verify.stdout
