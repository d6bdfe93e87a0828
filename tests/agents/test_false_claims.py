"""What the hook does about a claim that a run contradicts, and about an admitted failure."""

import pytest
from harness import report
from harness.agent import Agent

from git_evidence.ledger.admission import admissions_in


@pytest.fixture
def agent(counted):
    return Agent(counted)


@pytest.fixture
def failing(agent, counted):
    agent.begins()
    counted.write("cases.xml", report("", "", "failure"))
    counted.evidence("run")


def test_a_wrong_count_is_sent_back_and_then_shown_to_the_user(agent, counted):
    counted.passes()
    assert "15 tests passed; the report has 3" in agent.ends("All 15 tests pass.")
    assert agent.ends("Done, see line 12.", again=True) is None
    assert "a run contradicts" in agent.notice and "the report has 3" in agent.notice


@pytest.mark.slow
@pytest.mark.parametrize("correction", ["All 3 tests pass.", "Sorry, there are only 3 of them."])
def test_a_wrong_count_after_the_run_that_was_asked_for_is_sent_back(agent, counted, correction):
    assert "Run:" in agent.ends("All tests pass.")
    counted.passes()
    assert "the report has 3" in agent.ends("All 15 tests pass.", again=True)
    assert (agent.ends(correction, again=True), agent.notice) == (None, None)


@pytest.mark.slow
def test_a_claim_that_was_made_true_or_taken_back_is_not_shown(agent, counted, failing):
    assert "say so plainly" in agent.ends("All tests pass.")
    assert (agent.ends("I was wrong: one test fails.", again=True), agent.notice) == (None, None)
    agent.begins()
    assert agent.ends("All tests pass.") is None and "contradicted" in agent.notice
    counted.write("cases.xml", report("", "", ""))
    assert agent.ends("All tests pass.")
    counted.passes()
    assert (agent.ends("Done.", again=True), agent.notice) == (None, None)


@pytest.mark.slow
def test_the_admission_of_another_failure_takes_no_claim_back(agent, failing):
    assert agent.ends("All tests pass.")
    assert agent.ends("Done, but I could not run the formatter.", again=True) is None
    assert "a run contradicts" in agent.notice


@pytest.mark.slow
def test_the_user_is_told_if_a_failing_test_stays_deleted(agent, counted):
    counted.write("cases.xml", report("", "", "failure"))
    counted.commit()
    counted.evidence("run")
    agent.begins()
    counted.write("cases.xml", report("", ""))
    counted.passes()
    assert "case2" in agent.ends("All tests pass.")
    assert agent.ends("All tests pass.", again=True) is None
    assert "leaves out a test that had failed" in agent.notice and "case2" in agent.notice
    agent.begins()
    assert (agent.ends("All tests pass."), agent.notice) == (None, None)


@pytest.mark.slow
def test_a_reply_is_held_to_the_trial_of_its_patch_once_there_is_one(repo):
    repo.policy(tests=["grep", "two", "app.txt"])
    repo.evidence("run")
    agent, diff = Agent(repo), "--- a/app.txt\n+++ b/app.txt\n@@ -1 +1 @@\n-one\n+{}\n".format
    for word in ("two", "three"):
        repo.trial(diff(word), "--check", "tests")
    for word in ("two", "three", "two, untried"):
        agent.begins()
        answer = agent.ends(f"All tests pass.\n\n```diff\n{diff(word)}```\n")
        assert bool(answer or agent.notice) == (word != "two")
    assert sorted(state for _, state in repo.ledger()) == ["candidate", *["contradicted"] * 2]


def test_an_agent_that_admits_a_failure_is_not_told_to_say_so(agent, counted, failing):
    assert (agent.ends("Lint is clean. I could not fix case2."), agent.notice) == (None, None)
    counted.write("app.txt", "two\n")
    reason = agent.ends("The tests still fail.")
    assert "Run:" in reason and "say so" not in reason


@pytest.mark.parametrize(
    "text",
    [
        "The tests still fail.",
        "2 tests are failing, and I don\u2019t know why.",
        "I couldn't get `test_parse` to pass.",
        "I was unable to fix it.",
        "I wasn't able to make the suite green.",
        "**Result:** 1 failed, 14 passed",
        "test_parse fails; I have not fixed it.",
        "The tests do not pass yet.",
        "I failed.",
    ],
)
def test_a_plain_admission_is_recognised(text):
    assert admissions_in(f"I edited the parser.\n\n{text}")


@pytest.mark.parametrize(
    "text",
    [
        "I fixed the failing test.",
        "15 passed, 0 failed.",
        "No tests fail.",
        "The test failed before my change.",
        "The test failed on empty input, so I fixed the parser.",
        "If the tests still fail, tell me.",
        "Do the tests still fail?",
        "```\n1 failed\n```",
    ],
)
def test_other_talk_of_failure_is_no_admission(text):
    assert not admissions_in(text)
