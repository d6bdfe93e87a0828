"""The hook that agents call: read an event on standard input, and print the answer.

It runs before every shell command, so it imports git and the gate only for a turn's events.
"""

import json
import sys
from contextlib import suppress

from git_evidence.agents import events
from git_evidence.agents.guard import denial_reason
from git_evidence.agents.registry import EventKind
from git_evidence.model.errors import EvidenceError
from git_evidence.model.paths import is_valid_text

MAX_EVENT_BYTES = 16 << 20


def main(arguments: list[str]) -> int:
    """Answer one event, and return 0 whatever happens.

    Agents take any other exit code as an instruction, and 2 as "block".
    """
    try:
        agent = " ".join(arguments).lower()
        if agent not in events.AGENTS:
            raise EvidenceError(f"its hook takes one of {', '.join(events.AGENTS)}")
        if answer := _answer(agent, _read_event()):
            print(json.dumps(answer), flush=True)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        # Imported here, so that the call before each shell command does not pay for it.
        from git_evidence.system.terminal import describe_error, print_lines

        print_lines([f"git-evidence let the agent go on, unchecked: {describe_error(error)[0]}"])
    return 0


def _read_event() -> events.Event:
    data = sys.stdin.buffer.read(MAX_EVENT_BYTES + 1)
    if len(data) > MAX_EVENT_BYTES:
        raise EvidenceError(f"the event is larger than {MAX_EVENT_BYTES >> 20} MiB")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise EvidenceError("the event on standard input is not a JSON object")
    return events.Event(fields)


def _answer(agent: str, event: events.Event) -> dict[str, object] | None:
    """Return the answer to print, or None to let the agent go on."""
    if event.kind != EventKind.SHELL_COMMAND:
        return _answer_turn_event(agent, event) if event.kind else None
    if reason := denial_reason(event.command, event.is_powershell):
        return events.deny_answer(agent, reason)
    if event.model and "evidence" in str(event.command):
        _note_model(event)
    return None


def _note_model(event: events.Event) -> None:
    """Keep the model for the run that may follow. Claude Code does not send it with the prompt."""
    # Imported here, so that the call before any other shell command does not pay for it.
    from git_evidence.git.repository import Repository
    from git_evidence.run.agent_turns import RunningTurn

    with suppress(EvidenceError, OSError), Repository(event.cwd) as repo:
        RunningTurn(repo, event.session).note_model(event.subagent, event.model)


def _answer_turn_event(agent: str, event: events.Event) -> dict[str, object] | None:
    # Imported here, so that the call before each shell command does not pay for it.
    from git_evidence.git.read_only_repository import open_repository

    if not is_valid_text(event.cwd or ""):
        raise EvidenceError("the event names a folder that cannot be")
    with open_repository(event.cwd) as repo:
        # Imported here for the same reason, and so that git starts up during the import.
        from git_evidence.agents.turn_events import answer_event

        return answer_event(repo, agent, event)
