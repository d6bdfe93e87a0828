"""A subagent is judged in the worktree that it changed."""

import json

import pytest
from harness.agent import Agent


@pytest.fixture
def worktree(counted):
    counted.passes()
    counted.git("worktree", "add", "-q", ".claude/worktrees/agent-a1")
    return counted.at(".claude/worktrees/agent-a1")


def send(repo, event, message="Done.", calls=(), **fields):
    blocks = [{"type": "tool_use", "name": name, "input": given} for name, given in calls]
    transcript = repo.write("../transcript.jsonl", json.dumps({"message": {"content": blocks}}))
    fields = {"agent_id": "a1", "agent_type": "general-purpose", "stop_hook_active": False} | fields
    return Agent(repo).send(
        event, last_assistant_message=message, agent_transcript_path=str(transcript), **fields
    )


def test_a_subagent_is_held_to_its_own_worktree(counted, worktree):
    parent, there = Agent(counted), str(worktree.path)
    parent.begins()
    assert send(counted, "SubagentStart", cwd=there) is None
    worktree.commit(files={"app.txt": "two\n"})
    answer = send(counted, "SubagentStop", "All tests pass.", cwd=there)
    assert answer["decision"] == "block" and there in answer["reason"]
    answer = send(counted, "SubagentStop", cwd=there, stop_hook_active=True)
    assert list(answer) == ["systemMessage"] and "a subagent" in answer["systemMessage"]
    assert worktree.ledger() == [("tests", "draft")] and parent.ends() is None
    assert parent.notice == answer["systemMessage"]
    assert (parent.ends(), parent.notice) == (None, None)


@pytest.mark.slow
@pytest.mark.parametrize("agent_id", ["a1", "b2"])
def test_its_worktree_is_found_where_the_event_names_the_parents(counted, worktree, agent_id):
    worktree.commit(files={"app.txt": "two\n"})
    calls = [("Edit", {"file_path": str(worktree.path / "app.txt")})] * (agent_id == "b2")
    answer = send(counted, "SubagentStop", calls=calls, agent_id=agent_id)
    assert "app.txt" in answer["reason"] and str(worktree.path) in answer["reason"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "fields", [{"calls": [("Read", {})]}, {"agent_type": "Explore"}, {"agent_type": ""}]
)
def test_a_subagent_that_only_read_is_not_blamed_for_its_parents_edit(counted, fields):
    parent = Agent(counted)
    parent.begins()
    send(counted, "SubagentStart")
    counted.write("app.txt", "two\n")
    assert send(counted, "SubagentStop", **fields) is None
    assert "changed the tree" in parent.ends()


@pytest.mark.slow
def test_a_report_that_is_handed_back_through_a_tool_is_read(counted):
    calls = [("SubagentHandback", {"message": "All tests pass."})]
    assert "claims a pass" in send(counted, "SubagentStop", calls=calls)["reason"]
