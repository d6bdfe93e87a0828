"""What each agent tells its hooks, and how it wants to be answered."""

from git_evidence.agents import registry
from git_evidence.agents.registry import END, MESSAGE, SHELL

AGENTS = tuple(registry.AGENTS)

#: In lower case, since Cursor also runs Claude Code's hooks, with names of its own spelling.
KINDS = {
    name.lower(): kind for one in registry.AGENTS.values() for name, kind in one.events.items()
}
#: For an event that does not say its name: the first of these fields that it has.
TELLING = {
    **dict.fromkeys(("tool_input", "command"), SHELL),
    **dict.fromkeys(("last_assistant_message", "prompt_response", "stop_hook_active"), END),
    **dict.fromkeys(("status", "loop_count"), END),
    "text": MESSAGE,
}
SHELL_TOOLS = ("", "bash", "shell", "run_shell_command", "exec_command", "local_shell")


class Event:
    def __init__(self, fields: dict[str, object]) -> None:
        self._fields = fields
        name = self._text("hook_event_name").lower()
        self.kind = (
            KINDS.get(name) if name else next((TELLING[f] for f in TELLING if f in fields), None)
        )
        self.session = self._text("conversation_id", "session_id")
        self.message = self._text("last_assistant_message", "prompt_response", "text")
        self.prompt = self._text("prompt")
        #: Whether the turn goes on only because a hook sent the agent back; None if it is not said.
        self.was_sent_back = (
            flag if isinstance(flag := fields.get("stop_hook_active"), bool) else None
        )
        #: Cursor counts its follow-ups, but perhaps those of earlier turns too.
        self.follow_ups = number if isinstance(number := fields.get("loop_count"), int) else None
        self.was_cut_short = self._text("status") in ("aborted", "error")

    @property
    def cwd(self) -> str | None:
        roots = self._fields.get("workspace_roots")
        first = roots[0] if isinstance(roots, list) and roots else None
        return self._text("cwd") or (first if isinstance(first, str) else None)

    @property
    def command(self) -> str | list[str]:
        """Other tools have a `command` too, such as a patch."""
        holder = self._fields.get("tool_input", self._fields)
        is_shell = self._text("tool_name").lower() in SHELL_TOOLS
        command = holder.get("command") if is_shell and isinstance(holder, dict) else None
        if isinstance(command, list):
            return [str(word) for word in command]
        return command if isinstance(command, str) else ""

    def _text(self, *keys: str) -> str:
        return next((v for key in keys if isinstance(v := self._fields.get(key), str) and v), "")


def denial(agent: str, reason: str) -> dict[str, object]:
    """There is no opposite: to answer "allow" would skip the user's own permission prompt."""
    if agent == "cursor":
        return {"permission": "deny", "agent_message": reason, "user_message": reason}
    if agent == "gemini":
        return {"decision": "deny", "reason": reason}
    decision = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decision}}


def sending_back(agent: str, reason: str) -> dict[str, object]:
    if agent == "cursor":
        return {"followup_message": reason}
    return {"decision": "deny" if agent == "gemini" else "block", "reason": reason}
