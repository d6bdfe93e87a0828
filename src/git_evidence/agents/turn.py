"""One turn of a coding agent: what it changed and claimed, and whether to send it back."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.policies import policy_of
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.repository import Repository
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import json_digest
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.locks import lock_exclusive

# The ledger and `explain` are imported where they are used. That spares the hook at the start of
# each turn, and at the end of a turn that changed and claimed nothing.
if TYPE_CHECKING:
    from git_evidence.explain.explanation import Explanation

STATE_LIFETIME = 30 * 24 * 3600  # seconds
MAX_REMEMBERED = 200  # things that the agent was told in one conversation
REMEMBERED_PER_CHECK = 4  # where that allows more
MESSAGE_PREFIX = "git-evidence: "  # starts the text that an agent is sent back with


class SentBack(StrEnum):
    """Why the agent was last sent back."""

    FOR_A_PASS = "for a pass"
    FOR_OTHER_PROBLEMS = "for the rest"


class ConversationState(TypedDict, total=False):
    """What is kept in a file between the hook's calls for one conversation."""

    tree: str  # the worktree's snapshot when the turn began
    claimed: bool  # whether the turn's last message claimed a pass
    sent: SentBack | None
    resumed: bool | None  # whether the last prompt was our own message; None if that is unclear
    told: list[str]  # the hashes of what the agent was told already


class TurnProblems(NamedTuple):
    """What is wrong at the end of a turn, and the agent has not been told yet."""

    explanation: "Explanation"
    without_pass: list[CheckVerdict]
    weakened: list[WeakenedTests]
    loosened: list[str]  # the required checks that the turn dropped, made optional or redefined
    claimed: bool


def is_continuation(
    agent_flag: bool | None, follow_ups: int | None, resumed: bool | None, was_sent_back: bool
) -> bool:
    """Return whether this turn has ended before, and was sent back.

    Some agents say so with a flag, some count their follow-ups, and some do neither. `resumed` is
    whether the last prompt was our own message, or None if no prompt has settled that.
    """
    if agent_flag or resumed is not None:
        return bool(agent_flag or resumed)
    return was_sent_back if agent_flag is None and follow_ups is None else bool(follow_ups)


@contextmanager
def open_turn(repo: Repository, conversation: str) -> Iterator["Turn"]:
    """Load a conversation's state, and save it afterwards.

    The file is locked meanwhile, since one agent may run the hook twice at once.
    """
    os.makedirs(folder := os.path.join(repo.state_dir, "turns"), exist_ok=True)
    name = hashlib.sha256(ascii((repo.root, conversation)).encode()).hexdigest()[:32]
    with open(os.path.join(folder, name), "a+b") as file:
        repo.set_permissions(file.name)
        lock_exclusive(file)
        file.seek(0)
        state = ConversationState()
        with suppress(ValueError, TypeError):
            state.update(json.load(file))
        if not state:
            _remove_old_states(folder)
        yield Turn(repo, state)
        file.truncate(0)
        file.write(json.dumps(state).encode())


class Turn:
    """Handles one event of a conversation, on the worktree as it is now."""

    def __init__(self, repo: Repository, state: ConversationState) -> None:
        self._repo = repo
        self._state = state
        self._worktree = worktree_to_judge(repo)

    def start(self, prompt: str) -> None:
        """Note the worktree's state, so that the user's own edits are not held against the agent.

        Some agents get our message as a new prompt, and then forget that they were sent back.
        """
        is_ours: bool | None = bool(self._state.get("sent")) and MESSAGE_PREFIX in prompt
        if is_ours and not prompt.startswith(MESSAGE_PREFIX):
            is_ours = None  # the agent may have wrapped our message, or the user quoted it
        self._state.update({"tree": self._worktree.tree, "claimed": False, "resumed": is_ours})

    def record_message(self, message: str, agent: str) -> None:
        """Store the agent's message in the ledger, if it claims something."""
        from git_evidence.ledger.attribution import infer_claims  # spares the hook; see above

        claims = infer_claims(message, self._worktree.policy)
        self._state["claimed"] = bool(claims)
        data = message.encode(errors="backslashreplace")
        if claims and self._remember_if_new(
            "reply", self._worktree.tree, hashlib.sha256(data).hexdigest()
        ):
            from git_evidence.ledger.replies import stamp  # spares the hook; see above

            stamp(self._repo, self._worktree, data, agent, claims)

    def end(self, agent_flag: bool | None, follow_ups: int | None) -> TurnProblems | None:
        """Return the problems to send the agent back for, or None to let the turn end.

        A turn is sent back at most twice: for a missing pass, and then if the agent got that
        pass by weakening the tests.
        """
        state, worktree = self._state, self._worktree
        start_tree = state.get("tree") or (worktree.commit.tree if worktree.commit else None)
        claimed, sent = bool(state.get("claimed")), state.get("sent")
        continues = is_continuation(agent_flag, follow_ups, state.pop("resumed", None), bool(sent))
        if continues:
            should_check = sent == SentBack.FOR_A_PASS
        else:
            should_check = start_tree != worktree.tree or claimed
        problems = self._find_problems(start_tree, claimed, not continues) if should_check else None
        sent = None
        if problems:
            sent = SentBack.FOR_A_PASS if problems.without_pass else SentBack.FOR_OTHER_PROBLEMS
        state.update({"tree": worktree.tree, "claimed": False, "sent": sent})
        return problems

    def _find_problems(
        self, start_tree: str | None, claimed: bool, demands_pass: bool
    ) -> TurnProblems | None:
        loosened = self._loosened_checks(start_tree)
        if not (self._worktree.policy.checks or loosened):
            return None
        from git_evidence.agents.start_failures import explain_end_of_turn  # spares the hook

        explanation = explain_end_of_turn(self._repo, self._worktree, start_tree, not demands_pass)

        def is_untold(check: CheckVerdict) -> bool:
            subject = explanation.verdict.subject_of(check.name)
            if explanation.verdict.out_of_scope.get(check.name):  # the same inputs, other reads
                subject = self._worktree.tree
            return self._remember_if_new(
                check.name, subject, check.state == CheckState.FAIL, claimed
            )

        without_pass = [
            check
            for check in explanation.verdict.checks
            if demands_pass and _needs_a_run(check)
            if is_untold(check)
        ]
        weakened = [
            tests
            for name, tests in explanation.weakened.items()
            if self._remember_if_new(name, tests.lost[:2] if tests.lost else _passed_count(tests))
        ]
        if without_pass or weakened or loosened:
            return TurnProblems(explanation, without_pass, weakened, loosened, claimed)
        return None

    def _loosened_checks(self, start_tree: str | None) -> list[str]:
        """Name the required checks that the turn dropped, made optional or redefined.

        As for an approval, it may delete one of a stanza's folders, but not move it out of reach.
        """
        old, new = None, self._worktree.policy
        with suppress(EvidenceError):  # that tree may be gone, or its policy broken
            old = policy_of(self._repo, start_tree) if start_tree else None
        if not (old and start_tree):
            return []
        kept = {(t.name, t.definition, bool(t.each)) for t in new.tables if t.required}
        loosened = [
            table
            for table in old.tables
            if table.required and (table.name, table.definition, bool(table.each)) not in kept
        ]
        if old.written:
            from git_evidence.gate.stanzas import with_escaped_checks  # spares most policies

            tree = self._worktree.tree
            escaped = with_escaped_checks(self._repo, old, start_tree, new, tree).escaped
            loosened += [check for check in old.checks if check.required and check.name in escaped]
        if loosened and fetched_default_branch(self._repo).policy == new:
            return []  # the change came with the default branch
        return [
            str(check.name)
            for check in loosened
            if self._remember_if_new(check.name, check.definition)
        ]

    def _remember_if_new(self, *facts: object) -> bool:
        """Remember these facts, and return whether they were new."""
        told, key = self._state.get("told", []), json_digest(facts)[:16]
        if key not in told:
            limit = max(MAX_REMEMBERED, REMEMBERED_PER_CHECK * len(self._worktree.policy.checks))
            self._state["told"] = [*told, key][-limit:]
        return key not in told


def _needs_a_run(check: CheckVerdict) -> bool:
    """Return whether a named check refuses for a cause that one more pass here would remove."""
    passed_but_refused = check.missing_witnesses or check.ratchet_shortfall
    return bool(check.name) and check.refuses and not passed_but_refused


def _passed_count(tests: WeakenedTests) -> int:
    return tests.after.tests.passed if tests.after.tests else 0


def _remove_old_states(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - STATE_LIFETIME:
                os.unlink(entry.path)
