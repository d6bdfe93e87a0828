"""What an agent's hook answers, given the events that the agents send."""

import pytest
from harness import Repo, report
from harness.agent import Agent

AGENTS = ["claude", "codex", "gemini", "cursor"]


@pytest.fixture
def agent(counted):
    return Agent(counted)


@pytest.mark.slow_variants
@pytest.mark.parametrize("name", AGENTS)
def test_a_claim_with_no_run_is_stamped_and_sent_back_once(counted, name):
    agent = Agent(counted, name)
    agent.begins()
    reason = agent.ends("All 3 tests pass.")
    assert "claims a pass" in reason and counted.ledger() == [("tests", "draft")]
    assert agent.ends("All 3 tests pass.", again=True) is None
    assert "no run supports" in agent.notice and "All 3 tests pass" in agent.notice
    assert agent.ends("All 3 tests pass.") is None
    counted.must("sh", "-c", reason.partition("Run: ")[2].splitlines()[0])
    assert counted.ledger() == [("tests", "candidate")]


@pytest.mark.parametrize("name", AGENTS)
def test_the_ways_round_the_gate_are_denied_and_nothing_is_ever_allowed(tmp_path, name):
    (tmp_path / "no repository").mkdir()
    agent = Agent(Repo(tmp_path / "no repository"), name)
    assert "--no-verify" in agent.types("git add -A && git push --no-verify")
    assert agent.types('git commit -m "never git push --no-verify"') is None


def test_a_turn_that_changed_and_claimed_nothing_is_left_alone(agent, counted):
    assert agent.ends(None) is None
    counted.write("app.txt", "the user's own edit\n")
    agent.begins()
    assert agent.ends("It parses the input. The tests should pass once you run them.") is None
    assert not counted.lines()


@pytest.mark.slow
@pytest.mark.parametrize("commits", [False, True])
def test_an_edit_after_the_last_run_is_sent_back_with_the_file(agent, counted, commits):
    counted.passes()
    agent.begins()
    counted.write("app.txt", "two\n")
    if commits:
        counted.commit()
    reason = agent.ends()
    assert "changed the tree" in reason and "stale" in reason and "app.txt" in reason
    counted.passes()
    assert agent.ends("All tests pass.") is None


@pytest.mark.slow
def test_each_edit_of_a_file_that_the_check_read_is_sent_back(agent, counted):
    counted.commit(files={"data/rates.csv": "0\n"})
    counted.policy(tests={"run": "cat data/rates.csv", "inputs": [":!data"], "isolate": True})
    for number in (1, 2):
        counted.passes()
        agent.begins()
        counted.write("data/rates.csv", f"{number}\n")
        assert "read data/rates.csv, which changed" in agent.ends()


def test_with_no_record_of_the_turns_start_a_dirty_tree_counts_as_changed(agent, counted):
    counted.write("app.txt", "two\n")
    assert "git evidence run" in agent.ends()


def test_it_never_loops_however_the_agent_goes_on_editing(agent, counted):
    for number in range(3):
        counted.write("app.txt", f"{number}\n")
        assert bool(agent.ends("All tests pass.", again=number > 0)) == (number == 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gemini", "cursor"])
def test_it_does_not_loop_where_its_own_words_come_back_as_a_prompt(counted, name):
    agent, prompt = Agent(counted, name), "Go"
    for number, is_sent_back in enumerate([True, False, True]):
        agent.begins(prompt)
        counted.write("app.txt", f"{number}\n")
        reason = agent.ends("All tests pass.")
        assert bool(reason) == is_sent_back
        prompt = reason or "Go on"


@pytest.mark.slow
def test_in_a_shell_with_no_hooks_a_run_works_and_says_that_a_push_is_not_gated(counted):
    shell = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "core.hooksPath",
        "GIT_CONFIG_VALUE_0": "",
    }
    run = counted.passes(env=shell)
    assert "skips the gate" in run.stderr and run.hint() == "git evidence push"
    assert counted.evidence("status", env=shell).code == 0
    hook = (counted.path / ".git/hooks/pre-push").read_bytes()
    for command in ("install", "uninstall"):
        assert "runs no hooks" in counted.evidence(command, env=shell).stderr
    assert (counted.path / ".git/hooks/pre-push").read_bytes() == hook


def test_a_failure_is_sent_back_with_its_cause_and_no_offer_of_a_waiver(agent, counted):
    counted.commit(files={"cases.xml": report("", "failure")})
    counted.evidence("run", "--commit", "HEAD")
    reason = agent.ends("All tests pass.")
    assert "suite.case1" in reason and "--commit" in reason and "waive" not in reason


@pytest.mark.slow
def test_a_pass_that_was_got_by_dropping_a_test_is_sent_back_once_more(agent, counted):
    counted.passes()
    counted.write("app.txt", "two\n")
    assert agent.ends()
    counted.write("cases.xml", report("", ""))
    counted.passes()
    assert "suite.case2" in agent.ends("All tests pass.", again=True)
    counted.write("cases.xml", report(""))
    counted.passes()
    assert agent.ends("All tests pass.", again=True) is None
    assert "suite.case1" in agent.ends("All tests pass.")
    assert agent.ends("All tests pass.") is None


def test_a_turn_that_the_user_stopped_is_not_sent_back(counted):
    counted.write("app.txt", "two\n")
    assert Agent(counted, "cursor").send("stop", status="aborted", loop_count=0) is None


def test_another_tools_command_is_not_read_as_shell(agent):
    patch = {"command": "*** Begin Patch\ngit push --no-verify\n"}
    assert agent.send("PreToolUse", tool_name="apply_patch", tool_input=patch) is None


@pytest.mark.parametrize(
    ("arguments", "stdin"),
    [
        (["claude"], b""),
        (["claude"], b"[1]"),
        (["claude"], b"[" * 100_000),
        (["claude"], b'{"hook_event_name": "Stop", "cwd": "/no/such/folder"}'),
        (["claude"], b'{"stop_hook_active": false, "last_assistant_message": "Tests pass."}'),
        (["clause"], b"{}"),
        (["claude", "--bad"], b"{}"),
        ([], b"{}"),
    ],
    ids=range(8),
)
def test_a_fault_of_its_own_lets_the_agent_go_on_with_one_line(repo, arguments, stdin):
    repo.write(".evidence.toml", "not [toml")
    result = repo.evidence("agent", "hook", *arguments, stdin=stdin)
    assert (result.code, result.stdout, len(result.stderr.splitlines())) == (0, "", 1)


def test_before_a_shell_command_it_imports_next_to_nothing(plain):
    event = b'{"tool_input": {"command": "git status"}}'
    hook = ("git-evidence", "agent", "hook", "claude")
    imported = set(
        plain.must(*hook, stdin=event, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    )
    assert (
        "git_evidence.agents.guard" in imported and not {"click", "subprocess", "typing"} & imported
    )


@pytest.mark.slow
def test_a_turn_that_changed_and_claimed_nothing_ends_without_costly_imports(counted):
    Agent(counted).begins()
    event = b'{"session_id": "one", "last_assistant_message": "Done."}'
    hook = ("git-evidence", "agent", "hook", "claude")
    result = counted.must(*hook, stdin=event, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(result.stderr.split())
    assert "git_evidence.agents.turn" in imported
    assert not {"pathlib", "shutil", "git_evidence.ledger.admission"} & imported


@pytest.mark.slow
def test_an_agent_that_does_not_say_it_was_sent_back_does_not_loop(counted):
    agent = Agent(counted, "gemini")
    for number in range(2):
        counted.write("app.txt", f"{number}\n")
        assert bool(agent.send("AfterAgent", prompt_response="Edited.")) == (number == 0)


@pytest.mark.slow
def test_a_new_prompt_is_a_new_turn_whatever_cursor_has_counted(counted):
    agent = Agent(counted, "cursor")
    for number in range(2):
        agent.begins()
        counted.write("app.txt", f"{number}\n")
        assert agent.ends(again=number > 0)


@pytest.mark.slow
def test_a_policy_that_came_with_the_default_branch_is_not_the_agents_doing(agent, counted):
    agent.begins()
    counted.policy(lint=["true"])
    counted.passes()
    assert counted.push().admitted and agent.ends() is None


@pytest.mark.slow
def test_a_user_who_quotes_the_hook_starts_a_new_turn(agent, counted):
    agent.begins(f"Why this? {agent.ends('All tests pass.')}")
    counted.write("app.txt", "two\n")
    assert agent.ends()


@pytest.mark.slow
def test_a_first_claim_of_a_pass_is_a_new_finding(agent, counted):
    counted.write("app.txt", "two\n")
    assert agent.ends("I could not run the tests.")
    assert agent.ends("All tests pass.") and not agent.ends("All tests pass.")


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["", '[checks.tests]\nrun = "true"\nrequired = false\n'])
def test_a_turn_that_drops_a_required_check_is_sent_back_once(agent, counted, policy):
    agent.begins()
    counted.write(".evidence.toml", policy)
    assert "dropped a required check: tests, lint" in agent.ends()
    assert agent.ends("All tests pass.") is None
