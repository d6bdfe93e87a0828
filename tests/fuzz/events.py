"""Whatever an agent sends, its hook exits 0 with at most one JSON answer, and has no fault."""

import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from git_evidence.agents import dispatch as hook
from git_evidence.agents.events import AGENTS

from .tool import project, strict_json

AS_JSON = 0.9
EVENTS = [
    {"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Mend it"},
    {"tool_name": "Bash", "tool_input": {"command": "git push --no-verify"}},
    {"hook_event_name": "beforeShellExecution", "command": ["git", "evidence", "waive"]},
    {"session_id": "s", "last_assistant_message": "All 7 tests pass.", "stop_hook_active": False},
    {"conversation_id": "c", "text": "The tests pass.", "workspace_roots": ["."]},
    {"conversation_id": "c", "status": "completed", "loop_count": 0, "cwd": "."},
]


def target(folder):
    repo, _ = project(folder)

    def check(data):
        if _leads_elsewhere(data):
            return
        stdout, stderr = io.StringIO(), io.StringIO()
        with (
            chdir(repo.path),
            redirect_stdout(stdout),
            redirect_stderr(stderr),
            patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(data))),
        ):
            assert hook.main([AGENTS[len(data) % len(AGENTS)]]) == 0
        assert "a fault in git-evidence" not in stderr.getvalue(), stderr.getvalue()
        assert isinstance(strict_json(stdout.getvalue() or "{}"), dict)

    return [json.dumps(event).encode() for event in EVENTS], check


def _leads_elsewhere(data):
    """The hook writes to the repository that an event names, which must be ours."""
    try:
        fields = json.loads(data)
        named = str([fields.get("cwd"), fields.get("workspace_roots")])
    except (ValueError, RecursionError, AttributeError):
        return False
    return "/" in named or ".." in named
