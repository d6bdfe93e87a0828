"""An agent's hook. It runs before every shell command, so it imports little until a turn ends."""

import json
import sys

from git_evidence.agents import events
from git_evidence.agents.registry import END, SHELL, START
from git_evidence.model.errors import EvidenceError

MAX_EVENT = 16 << 20  # bytes


def main(arguments: list[str]) -> int:
    """Always 0: agents read other exit codes as an order, and 2 as "block"."""
    try:
        agent = " ".join(arguments).lower()
        if agent not in events.AGENTS:
            raise EvidenceError(f"its hook takes one of {', '.join(events.AGENTS)}")
        if answer := _answer(agent, _read()):
            print(json.dumps(answer), flush=True)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        from git_evidence.system.terminal import describe_error, print_lines

        print_lines([f"git-evidence let the agent go on, unchecked: {describe_error(error)[0]}"])
    return 0


def _read() -> events.Event:
    data = sys.stdin.buffer.read(MAX_EVENT + 1)
    if len(data) > MAX_EVENT:
        raise EvidenceError(f"the event is larger than {MAX_EVENT >> 20} MiB")
    try:
        fields = json.loads(data)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise EvidenceError("the event on standard input is not a JSON object")
    return events.Event(fields)


def _answer(agent: str, event: events.Event) -> dict[str, object] | None:
    if event.kind == SHELL:
        from git_evidence.agents.guard import denial_reason

        reason = denial_reason(event.command)
        return events.denial(agent, reason) if reason else None
    if event.kind is None:
        return None
    from git_evidence.git.read_only_repository import open_repository
    from git_evidence.model.paths import is_valid_text

    if not is_valid_text(event.cwd or ""):
        raise EvidenceError("the event names a folder that cannot be")
    with open_repository(event.cwd) as repo:  # git starts up during the next import
        from git_evidence.agents.turn import open_turn

        with open_turn(repo, event.session) as turn:
            if event.kind == START:
                turn.start(event.prompt)
            elif event.message:
                turn.hear(event.message, agent)
            finding = None
            if event.kind == END and event.was_cut_short:
                turn.start("")
            elif event.kind == END:
                finding = turn.end(event.was_sent_back, event.follow_ups)
    if not finding:
        return None
    from git_evidence.agents.turn_text import reason_for

    return events.sending_back(agent, reason_for(finding))
