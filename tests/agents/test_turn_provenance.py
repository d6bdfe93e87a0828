"""A run that an agent starts gets the provenance that the agent's hook saw."""

import json
import sys

import pytest
from harness import files_in, sha256
from harness.agent import Agent

PROMPT = "Mend the zebra crossing"


def test_a_turns_run_has_the_prompt_the_model_and_the_reply_and_a_later_run_has_none(counted):
    agent = Agent(counted)
    agent.begins(PROMPT)
    command = {"command": "git evidence run tests"}
    agent.send("PreToolUse", tool_name="Bash", tool_input=command, model="m-1")
    receipt = counted.receipt("tests")
    assert PROMPT not in str(files_in(counted.path / ".git/evidence"))
    agent.ends("I looked at it.")
    document = json.loads((counted.export(receipt["id"]) / "provenance.json").read_text())
    assert document["prompt_sha256"] == sha256(PROMPT) and document["temperature"] is None
    assert document["model_id_reported"] == "m-1"
    assert document["reply_sha256"] == sha256("I looked at it.")
    assert "provenance" not in counted.receipt("lint") and PROMPT not in str(counted.lines())


@pytest.mark.slow
def test_during_a_turn_only_a_run_from_the_agents_shell_gets_it(counted):
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": PROMPT}
    another_program = "import subprocess; subprocess.run('git evidence agent hook codex'.split())"
    counted.must(sys.executable, "-c", another_program, stdin=json.dumps(event).encode())
    assert "provenance" not in counted.receipt("lint")
    provenance = counted.receipt("tests", env={"CODEX_THREAD_ID": "s"})["provenance"]
    assert provenance["prompt_sha256"] == sha256(PROMPT) and "model_id_reported" not in provenance


@pytest.mark.slow
def test_options_win_and_the_hooks_own_message_is_no_prompt(counted):
    agent = Agent(counted, "cursor")
    agent.send("beforeSubmitPrompt", prompt=PROMPT, model="m-1")
    agent.begins(agent.ends("All tests pass."))
    provenance = counted.receipt("lint", "--temperature", "0")["provenance"]
    assert (provenance["prompt_sha256"], provenance["temperature"]) == (sha256(PROMPT), 0)
    assert counted.receipt("lint", "--model", "m-2")["provenance"] == {"model_id_reported": "m-2"}


@pytest.mark.slow
def test_the_model_is_unknown_while_two_are_at_work(counted):
    agent = Agent(counted, "codex")
    agent.send("UserPromptSubmit", prompt=PROMPT, model="m-1")
    agent.send("SubagentStart", agent_id="a", model="m-2")
    assert "model_id_reported" not in counted.receipt("lint")["provenance"]
    agent.send("SubagentStop", agent_id="a", model="m-2")
    assert counted.receipt("tests")["provenance"]["model_id_reported"] == "m-1"
