"""The coding agents that have hooks: where those are registered, and for which events.

An agent's hook reads this before every shell command, so it imports nothing.
"""

START, SHELL, MESSAGE, END = "start", "shell", "message", "end"


class Agent:
    def __init__(
        self,
        file: str,
        events: dict[str, str],  # the kind of each
        next_step: str,
        shell_tool: str = "Bash",
        timeout: int = 60,
        allows_comments: bool = False,
        is_flat: bool = False,  # no groups between an event and its entries, and a "version"
        caveats: tuple[str, ...] = (),
    ) -> None:
        self.file, self.events, self.next_step = file, events, next_step
        self.shell_tool, self.timeout, self.caveats = shell_tool, timeout, caveats
        self.allows_comments, self.is_flat = allows_comments, is_flat


CLAUDES_EVENTS = {"UserPromptSubmit": START, "PreToolUse": SHELL, "Stop": END}
AGENTS = {
    "claude": Agent(
        ".claude/settings.json",
        CLAUDES_EVENTS,
        "Claude Code runs them once you start it at the repository's root and trust the folder",
    ),
    "codex": Agent(
        ".codex/hooks.json",
        CLAUDES_EVENTS,
        "Codex skips them until you start it anew, trust this project, and trust each in /hooks",
    ),
    "gemini": Agent(
        ".gemini/settings.json",
        {"BeforeAgent": START, "BeforeTool": SHELL, "AfterAgent": END},
        "Gemini CLI runs them once you start it anew at the repository's root and trust the folder",
        shell_tool="run_shell_command",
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
            "beforeSubmitPrompt": START,
            "beforeShellExecution": SHELL,
            "afterAgentResponse": MESSAGE,
            "stop": END,
        },
        "Cursor runs them once you trust this workspace",
        allows_comments=True,
        is_flat=True,
    ),
}
