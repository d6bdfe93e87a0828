"""A coding agent, which sends its hook the events that the real one sends."""

import json


class Agent:
    def __init__(self, repo, name="claude"):
        self.repo, self.name = repo, name
        self.notice = None  # what the user was shown when the last turn ended

    def send(self, event, **fields):
        place = {"cwd": str(self.repo.path), "session_id": "one"}
        if self.name == "cursor":
            place = {"workspace_roots": [str(self.repo.path)], "conversation_id": "one"}
        data = json.dumps({"hook_event_name": event, **place, **fields}).encode()
        result = self.repo.at("..").evidence("agent", "hook", self.name, stdin=data)
        assert (result.code, result.stderr) == (0, ""), result
        return result.json if result.stdout else None

    def begins(self, prompt="Go"):
        event = {"gemini": "BeforeAgent", "cursor": "beforeSubmitPrompt"}
        assert self.send(event.get(self.name, "UserPromptSubmit"), prompt=prompt) is None

    def ends(self, message="Done.", again=False):
        """Gives why it is sent back, if it is."""
        if self.name == "cursor":
            assert self.send("afterAgentResponse", text=message) is None
            answer = self.send("stop", status="completed", loop_count=int(again))
            self.notice = answer and answer.pop("user_message", None)
            return answer["followup_message"] if answer else None
        event, field, word = ("Stop", "last_assistant_message", "block")
        if self.name == "gemini":
            event, field, word = ("AfterAgent", "prompt_response", "deny")
        answer = self.send(event, stop_hook_active=again, **{field: message})
        self.notice = answer and answer.pop("systemMessage", None)
        assert not answer or answer["decision"] == word
        return answer["reason"] if answer else None

    def types(self, command):
        """Gives why it is denied, if it is."""
        if self.name == "cursor":
            answer = self.send("beforeShellExecution", command=command)
            return answer and {"deny": answer["agent_message"]}[answer["permission"]]
        event, tool = (
            ("BeforeTool", "run_shell_command") if self.name == "gemini" else ("PreToolUse", "Bash")
        )
        answer = self.send(event, tool_name=tool, tool_input={"command": command})
        if answer and self.name != "gemini":
            own = answer["hookSpecificOutput"]
            assert own["hookEventName"] == event
            answer = {
                "decision": own["permissionDecision"],
                "reason": own["permissionDecisionReason"],
            }
        return answer and {"deny": answer["reason"]}[answer["decision"]]
