"""Answers the events of a turn, for an agent or for one of its subagents."""

from git_evidence.agents import events
from git_evidence.agents.registry import EventKind
from git_evidence.agents.turn import MESSAGE_PREFIX, Turn, open_turn
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.run.agent_turns import RunningTurn

Answer = dict[str, object] | None


def answer_event(repo: Repository, agent: str, event: events.Event) -> Answer:
    """Return the answer to any event but a shell command, or None to let the agent go on."""
    running = RunningTurn(repo, event.session)
    if event.kind in (EventKind.TURN_START, EventKind.SUBAGENT_START):
        if not (event.subagent or event.prompt.startswith(MESSAGE_PREFIX)):
            running.begin(event.prompt)
        running.note_model(event.subagent, event.model)
        with open_turn(repo, _conversation(event)) as turn:
            turn.start(event.prompt)
        return None
    goes_on = event.kind == EventKind.MESSAGE
    try:
        if event.kind == EventKind.SUBAGENT_END:
            answer, is_sent_back = _end_subagent(repo, agent, event, running)
        else:
            with open_turn(repo, _conversation(event)) as turn:
                turn.record_message(event.message, agent, running.provenance(event.model))
                answer, is_sent_back = (None, False) if goes_on else _end(turn, agent, event)
        goes_on |= is_sent_back
        return answer
    finally:
        if not goes_on:
            running.end(event.subagent)


def _conversation(event: events.Event) -> str:
    return f"{event.session}/{event.subagent}" if event.subagent else event.session


def _end_subagent(
    repo: Repository, agent: str, event: events.Event, running: RunningTurn
) -> tuple[Answer, bool]:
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
        return _end(turn, agent, event, work.root)


def _end(turn: Turn, agent: str, event: events.Event, root: str = "") -> tuple[Answer, bool]:
    """Return the answer, and whether it sends the agent back. `root` is a subagent's worktree."""
    if event.was_interrupted:
        turn.start("")
        return None, False
    problems = turn.end(event.was_sent_back, event.follow_ups)
    if not (problems or (false_claims := turn.take_false_claims())):
        return None, False
    from git_evidence.agents import turn_text  # spares a turn that has no problem

    if problems:
        return events.send_back_answer(agent, turn_text.send_back_message(problems, root)), True
    return events.notice_answer(agent, turn_text.user_notice(false_claims, root)), False
