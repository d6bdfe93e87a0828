"""The JSON that each agent sends to its hooks, and the answers that it understands."""

from git_evidence.agents import registry
from git_evidence.agents.registry import EventKind

AGENTS = tuple(registry.AGENTS)

#: Names are in lower case, because Cursor also runs Claude Code's hooks and spells them its way.
KIND_BY_NAME = {
    name.lower(): kind for agent in registry.AGENTS.values() for name, kind in agent.events.items()
}
#: An event without a name gets the kind of the first of these fields that it has.
KIND_BY_FIELD = {
    "tool_input": EventKind.SHELL_COMMAND,
    "command": EventKind.SHELL_COMMAND,
    "last_assistant_message": EventKind.TURN_END,
    "prompt_response": EventKind.TURN_END,
    "stop_hook_active": EventKind.TURN_END,
    "status": EventKind.TURN_END,
    "loop_count": EventKind.TURN_END,
    "text": EventKind.MESSAGE,
}
SHELL_TOOLS = (
    "",
    "bash",
    "shell",
    "run_shell_command",
    "exec_command",
    "local_shell",
    "powershell",
)


class Event:
    """One call of the hook, read from the fields of any supported agent."""

    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields
        if name := self._text("hook_event_name").lower():
            self.kind = KIND_BY_NAME.get(name)
        else:
            self.kind = next((kind for key, kind in KIND_BY_FIELD.items() if key in fields), None)
        self.session = self._text("conversation_id", "session_id")
        self.message = self._text("last_assistant_message", "prompt_response", "text", "summary")
        self.prompt = self._text("prompt")
        self.model = self._text("model")
        self.is_powershell = self._text("tool_name").lower() == "powershell"
        is_subagents = self.kind in (EventKind.SUBAGENT_START, EventKind.SUBAGENT_END)
        #: Which subagent the event is from; empty for the main agent.
        self.subagent = self._text("agent_id", "subagent_id") or ("?" if is_subagents else "")
        self.subagent_type = self._text("agent_type")
        self.transcript = self._text("agent_transcript_path")
        if is_subagents and fields.get("agent_type") == "":
            self.kind = None  # one of Claude Code's own, such as the one that compacts the context
        hook_active, loop_count = fields.get("stop_hook_active"), fields.get("loop_count")
        #: Whether the turn goes on only because a hook sent the agent back; None if not given.
        self.was_sent_back = hook_active if isinstance(hook_active, bool) else None
        #: Cursor counts its follow-ups, but perhaps those of earlier turns too.
        self.follow_ups = loop_count if isinstance(loop_count, int) else None
        self.was_interrupted = self._text("status") in ("aborted", "error")

    @property
    def cwd(self) -> str | None:
        roots = self._fields.get("workspace_roots")
        first = roots[0] if isinstance(roots, list) and roots else None
        return self._text("cwd") or (first if isinstance(first, str) else None)

    @property
    def command(self) -> str | list[str]:
        """The shell command that is about to run, as a line or an argument vector.

        It is empty for other tools, which may have a `command` too, such as a patch.
        """
        tool_input = self._fields.get("tool_input", self._fields)
        is_shell = self._text("tool_name").lower() in SHELL_TOOLS
        command = tool_input.get("command") if is_shell and isinstance(tool_input, dict) else None
        if isinstance(command, list):
            return [str(word) for word in command]
        return command if isinstance(command, str) else ""

    def _text(self, *keys: str) -> str:
        """Return the first non-empty string among these fields."""
        values = map(self._fields.get, keys)
        return next((value for value in values if isinstance(value, str) and value), "")


def deny_answer(agent: str, reason: str) -> dict[str, object]:
    """Return the answer that stops a shell command.

    There is no answer that allows a command, because "allow" would skip the user's own permission
    prompt.
    """
    if agent == "cursor":
        return {"permission": "deny", "agent_message": reason, "user_message": reason}
    if agent == "gemini":
        return {"decision": "deny", "reason": reason}
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def send_back_answer(agent: str, reason: str) -> dict[str, object]:
    """Return the answer that makes the agent continue a turn that it meant to end."""
    if agent == "cursor":
        return {"followup_message": reason}
    return {"decision": "deny" if agent == "gemini" else "block", "reason": reason}


def notice_answer(agent: str, notice: str) -> dict[str, object]:
    """Return the answer that lets a turn end, and shows the user a notice.

    Cursor shows nothing from a hook that lets a turn end, except in its log of hooks.
    """
    return {"user_message" if agent == "cursor" else "systemMessage": notice}
