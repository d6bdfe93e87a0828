"""The supported coding agents: where each one's hooks are registered, and for which events.

The hook imports this before every shell command, so it avoids `typing` and `dataclasses`.
"""

from enum import StrEnum


class EventKind(StrEnum):
    TURN_START = "start"
    SHELL_COMMAND = "shell"  # the agent is about to run it
    MESSAGE = "message"  # the agent has replied, and the turn may go on
    TURN_END = "end"
    SUBAGENT_START = "subagent start"
    SUBAGENT_END = "subagent end"


class Agent:
    def __init__(
        self,
        file: str,
        events: dict[str, EventKind],
        next_step: str,
        shell_tools: tuple[str, ...] = ("Bash",),
        timeout: int = 60,
        allows_comments: bool = False,
        is_flat: bool = False,
        caveats: tuple[str, ...] = (),
    ) -> None:
        self.file = file  # the project's settings, relative to the root
        self.events = events  # by the agent's name for each
        self.next_step = next_step  # what the user must do before the hooks run
        self.shell_tools = shell_tools
        self.timeout = timeout  # in the agent's own unit
        self.allows_comments = allows_comments
        # A flat file lists entries directly under each event, not in groups, and has a "version".
        self.is_flat = is_flat
        self.caveats = caveats


CLAUDE_EVENTS = {
    "UserPromptSubmit": EventKind.TURN_START,
    "PreToolUse": EventKind.SHELL_COMMAND,
    "Stop": EventKind.TURN_END,
    "SubagentStart": EventKind.SUBAGENT_START,
    "SubagentStop": EventKind.SUBAGENT_END,
}
AGENTS = {
    "claude": Agent(
        ".claude/settings.json",
        CLAUDE_EVENTS,
        "Claude Code runs them once you start it at the repository's root and trust the folder",
        shell_tools=("Bash", "PowerShell"),
    ),
    "codex": Agent(
        ".codex/hooks.json",
        CLAUDE_EVENTS,
        "Codex skips them until you start it anew, trust this project, and trust each in /hooks",
    ),
    "gemini": Agent(
        ".gemini/settings.json",
        {
            "BeforeAgent": EventKind.TURN_START,
            "BeforeTool": EventKind.SHELL_COMMAND,
            "AfterAgent": EventKind.TURN_END,
        },
        "Gemini CLI runs them once you start it anew at the repository's root and trust the folder",
        shell_tools=("run_shell_command",),
        timeout=60_000,  # milliseconds
        allows_comments=True,
        caveats=(
            "Gemini CLI's shell switches git's hooks off, so only a server's hook or CI gates its"
            " pushes",
        ),
    ),
    "cursor": Agent(
        ".cursor/hooks.json",
        {
            "beforeSubmitPrompt": EventKind.TURN_START,
            "beforeShellExecution": EventKind.SHELL_COMMAND,
            "afterAgentResponse": EventKind.MESSAGE,
            "stop": EventKind.TURN_END,
        },
        "Cursor runs them once you trust this workspace",
        allows_comments=True,
        is_flat=True,
    ),
}
