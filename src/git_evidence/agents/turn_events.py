"""Answers the events of a turn, for an agent or for one of its subagents."""

from typing import NamedTuple

from git_evidence.agents import events
from git_evidence.agents.registry import EventKind
from git_evidence.agents.turn import MESSAGE_PREFIX, Turn, open_notices, open_turn
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.run.agent_turns import RunningTurn

MAX_WAITING_NOTICES = 5


class TurnOutcome(NamedTuple):
    send_back: str = ""  # what the agent is told, if it is sent back
    notice: str = ""  # what the user is told, if it is not


def answer_event(repo: Repository, agent: str, event: events.Event) -> dict[str, object] | None:
    """Return the answer to any event but a shell command, or None to let the agent go on."""
    running = RunningTurn(repo, event.session)
    if event.kind in (EventKind.TURN_START, EventKind.SUBAGENT_START):
        if not (event.subagent or event.prompt.startswith(MESSAGE_PREFIX)):
            running.begin(event.prompt)
        running.note_model(event.subagent, event.model)
        with open_turn(repo, _conversation(event)) as turn:
            turn.start(event.prompt)
        return None
    if event.kind == EventKind.MESSAGE:
        with open_turn(repo, _conversation(event)) as turn:
            turn.record_message(event.message, agent, running.provenance(event.model))
        return None
    outcome = TurnOutcome()
    try:
        end = _end_subagent if event.kind == EventKind.SUBAGENT_END else _end_agent
        outcome = end(repo, agent, event, running)
    finally:  # even after an error, so that no later run counts as part of this turn
        if not outcome.send_back:
            running.end(event.subagent)
    if outcome.send_back:
        return events.send_back_answer(agent, outcome.send_back)
    notice = _notice_to_show(repo, event, outcome.notice)
    return events.notice_answer(agent, notice) if notice else None


def _notice_to_show(repo: Repository, event: events.Event, notice: str) -> str:
    """Return the notice, and for the main agent those about its subagents too.

    Claude Code puts the notice at a subagent's end only into that subagent's own transcript.
    """
    with open_notices(repo, event.session) as waiting:
        notices = [*waiting, notice] if notice else [*waiting]
        waiting[:] = notices[-MAX_WAITING_NOTICES:] if event.subagent else []
    return notice if event.subagent else "\n".join(notices)


def _conversation(event: events.Event) -> str:
    return f"{event.session}/{event.subagent}" if event.subagent else event.session


def _end_agent(
    repo: Repository, agent: str, event: events.Event, running: RunningTurn
) -> TurnOutcome:
    with open_turn(repo, _conversation(event)) as turn:
        turn.record_message(event.message, agent, running.provenance(event.model))
        return _end(turn, event)


def _end_subagent(
    repo: Repository, agent: str, event: events.Event, running: RunningTurn
) -> TurnOutcome:
    from git_evidence.agents.subagents import first_tree, work_of  # spares the main agent's turns

    work = work_of(repo, event)
    with open_repository(work.root) as its_repo, open_turn(its_repo, _conversation(event)) as turn:
        if work.only_read:
            turn.assume_start(None)
        elif not turn.start_tree:
            with open_turn(its_repo, event.session) as parent:
                start = parent.start_tree or first_tree(its_repo)
            if start:
                turn.assume_start(start)
        turn.record_message(work.message, f"{agent} subagent", running.provenance(event.model))
        return _end(turn, event, work.root)


def _end(turn: Turn, event: events.Event, root: str = "") -> TurnOutcome:
    """Judge a turn at its end. `root` is a subagent's worktree."""
    if event.was_interrupted:
        turn.start("")
        return TurnOutcome()
    problems = turn.end(event.was_sent_back, event.follow_ups)
    false_claims = [] if problems else turn.take_false_claims()
    if not (problems or false_claims):
        return TurnOutcome()
    from git_evidence.agents import turn_text  # spares a turn that has no problem

    if problems:
        return TurnOutcome(send_back=turn_text.send_back_message(problems, root))
    return TurnOutcome(notice=turn_text.user_notice(false_claims, root))
