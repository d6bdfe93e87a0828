"""One turn of a coding agent: what it changed and claimed, and whether to send it back."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.policies import policy_of
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.repository import Repository
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import json_digest
from git_evidence.model.record_parts import Claim, Provenance
from git_evidence.model.records import Trial
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.run.agent_turns import STATE_LIFETIME
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import TolerantNotes
from git_evidence.store.pending import current_notes
from git_evidence.system.locks import lock_exclusive
from git_evidence.system.old_files import remove_files_older_than

# The ledger and `explain` are imported where they are used. That spares the hook at the start of
# each turn, and at the end of a turn that changed and claimed nothing.
if TYPE_CHECKING:
    from git_evidence.explain.explanation import Explanation
    from git_evidence.ledger.rows import LedgerRow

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
    admitted: bool  # whether that message said plainly that something fails
    claims: list[dict[str, Any]]  # those of the turn that the agent has not taken back
    sent: SentBack | None
    resumed: bool | None  # whether the last prompt was our own message; None if that is unclear
    notices: list[str]  # about subagents, for the user to see when the turn is let end
    told: list[str]  # the hashes of what the agent was told already


class TurnProblems(NamedTuple):
    """What is wrong at the end of a turn, and the agent has not been told yet."""

    explanation: "Explanation"
    without_pass: list[CheckVerdict]
    weakened: list[WeakenedTests]
    loosened: list[str]  # the required checks that the turn dropped, made optional or redefined
    claimed: bool
    admitted: bool
    contradicted: "list[LedgerRow]"  # false claims that `without_pass` does not cover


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
    """Yield the turn of a conversation in this worktree."""
    with _open_state(repo, repo.root, conversation) as state:
        yield Turn(repo, state)


@contextmanager
def open_notices(repo: Repository, conversation: str) -> Iterator[list[str]]:
    """Yield the list of a conversation's waiting notices, which all worktrees share."""
    with _open_state(repo, "", conversation) as state:
        yield state.setdefault("notices", [])


@contextmanager
def _open_state(repo: Repository, root: str, conversation: str) -> Iterator[ConversationState]:
    """Load a conversation's state, and save it afterwards.

    The file is locked meanwhile, since one agent may run the hook twice at once.
    """
    os.makedirs(folder := os.path.join(repo.state_dir, "turns"), exist_ok=True)
    name = hashlib.sha256(ascii((root, conversation)).encode()).hexdigest()[:32]
    with open(os.path.join(folder, name), "a+b") as file:
        repo.set_permissions(file.name)
        lock_exclusive(file)
        file.seek(0)
        state = ConversationState()
        with suppress(ValueError, TypeError):
            state.update(json.load(file))
        if not state:
            remove_files_older_than(folder, STATE_LIFETIME)
        yield state
        file.truncate(0)
        file.write(json.dumps(state).encode())


class Turn:
    """Handles one event of a conversation, on the worktree as it is now."""

    def __init__(self, repo: Repository, state: ConversationState) -> None:
        self._repo = repo
        self._state = state
        self._worktree = worktree_to_judge(repo)
        self._was_sent_back = False  # known once the turn ends

    def start(self, prompt: str) -> None:
        """Note the worktree's state, so that the user's own edits are not held against the agent.

        Some agents get our message as a new prompt, and then forget that they were sent back.
        """
        is_ours: bool | None = bool(self._state.get("sent")) and MESSAGE_PREFIX in prompt
        if is_ours and not prompt.startswith(MESSAGE_PREFIX):
            is_ours = None  # the agent may have wrapped our message, or the user quoted it
        self._state.update({"tree": self._worktree.tree, "claimed": False, "resumed": is_ours})
        self._state["admitted"] = False
        if is_ours is False:
            self._state["claims"] = []

    @property
    def start_tree(self) -> str | None:
        return self._state.get("tree")

    def assume_start(self, tree: str | None) -> None:
        """Take the turn to have begun on a tree, or for None on the worktree as it is now."""
        self._state["tree"] = tree or self._worktree.tree

    def record_message(self, message: str, label: str, provenance: Provenance | None) -> None:
        """Note what a message claims. Store it if it claims something, or the turn made a run."""
        if not message:
            return
        from git_evidence.ledger.attribution import infer_claims  # spares the hook; see above

        state, claims = self._state, infer_claims(message, self._worktree.policy)
        data = message.encode(errors="backslashreplace")
        patched = self._tried_tree(data) if claims else None
        with_runs = provenance.turn if provenance and self._has_runs(provenance) else None
        facts = "reply", self._worktree.tree, hashlib.sha256(data).hexdigest(), with_runs
        if (claims or with_runs) and (self._remember_if_new(*facts) or patched):
            from git_evidence.ledger import replies  # spares the hook; see above

            repo, worktree = self._repo, self._worktree
            reply = replies.stamp(repo, worktree, data, label, claims, None, provenance, patched)
            claims = replies.claims_left_by_trial(repo, worktree, reply) if patched else claims
        state["claimed"], state["admitted"] = bool(claims), False
        if claims or state.get("claims") or self.start_tree != self._worktree.tree:
            self._update_standing_claims(message, claims)

    def _tried_tree(self, reply: bytes) -> str | None:
        """Return the tree with the reply's patch, if that patch was tried on this tree.

        Any other patch may only show what the agent has changed already.
        """
        tree, notes = self._worktree.tree, TolerantNotes(current_notes(self._repo))
        if not (tried := {trial.patched_tree for trial in notes.on(tree).of_kind(Trial)}):
            return None
        from git_evidence.patches.applying import tree_with_patch  # spares the hook

        patched = tree_with_patch(self._repo, tree, reply)
        return patched if patched in tried else None

    def _update_standing_claims(self, message: str, claims: list[Claim]) -> None:
        """Add a message's claims to the earlier ones that it does not replace or take back."""
        from git_evidence.ledger import admission  # spares the hook; see above

        admissions = admission.admissions_in(message)
        replaced = {claim.check or claim.topic for claim in claims}
        kept = [
            claim
            for claim in map(Claim.from_json, self._state.get("claims", []))
            if (claim.check or claim.topic) not in replaced
            if not any(admission.takes_back(sentence, claim) for sentence in admissions)
        ]
        standing = []
        for claim, row in zip(kept, self._compare(kept), strict=True):
            tests = row.receipt.tests if row.receipt else None
            is_corrected = tests and admission.states_count(message, tests.passed)
            standing.append(claim.json | ({"stated": None} if is_corrected else {}))
        self._state["claims"] = [*standing, *(claim.json for claim in claims)]
        self._state["admitted"] = bool(admissions)

    def _has_runs(self, turn: Provenance) -> bool:
        runs = recent_receipts(self._repo, current_notes(self._repo))
        return any(run.provenance and run.provenance.turn == turn.turn for run in runs)

    def end(self, agent_flag: bool | None, follow_ups: int | None) -> TurnProblems | None:
        """Return the problems to send the agent back for, or None to let the turn end.

        A turn is sent back at most twice: for a missing pass, and then if the agent got that
        pass by weakening the tests, or misreports it.
        """
        state, worktree = self._state, self._worktree
        start_tree = state.get("tree") or (worktree.commit.tree if worktree.commit else None)
        claimed, sent = bool(state.get("claimed")), state.get("sent")
        continues = is_continuation(agent_flag, follow_ups, state.pop("resumed", None), bool(sent))
        self._was_sent_back = continues
        if continues:
            should_check = sent == SentBack.FOR_A_PASS
        else:
            should_check = start_tree != worktree.tree or claimed
        problems = self._find_problems(start_tree, claimed, not continues) if should_check else None
        sent = None
        if problems:
            sent = SentBack.FOR_A_PASS if problems.without_pass else SentBack.FOR_OTHER_PROBLEMS
        state.update({"tree": worktree.tree, "claimed": False, "admitted": False, "sent": sent})
        return problems

    def take_false_claims(self) -> "list[LedgerRow]":
        """Forget the standing claims, and return those that are false or lack a required run.

        Once the agent was sent back, a pass that left out a test which had failed is among them.
        """
        required = {check.name for check in self._worktree.policy.checks if check.required}
        rows, self._state["claims"] = self._standing_claims, []
        found = [r for r in rows if r.is_contradicted or (r.is_open and r.check in required)]
        if rows and self._was_sent_back:
            from git_evidence.ledger.replies import weakened_claims  # spares the hook; see above

            found += weakened_claims(self._repo, self._worktree, rows)
        return found

    @cached_property
    def _standing_claims(self) -> "list[LedgerRow]":
        return self._compare(list(map(Claim.from_json, self._state.get("claims", []))))

    def _compare(self, claims: list[Claim]) -> "list[LedgerRow]":
        """Compare claims with the runs on the worktree as it is now."""
        if not claims:
            return []
        from git_evidence.ledger.replies import compare_claims  # spares the hook; see above

        return compare_claims(self._repo, self._worktree, claims)

    def _find_problems(
        self, start_tree: str | None, claimed: bool, demands_pass: bool
    ) -> TurnProblems | None:
        loosened = self._loosened_checks(start_tree)
        rows = self._standing_claims
        if not (self._worktree.policy.checks or loosened or any(r.is_contradicted for r in rows)):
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

        admitted, claimed_checks = bool(self._state.get("admitted")), {row.check for row in rows}
        lacking = [check for check in explanation.verdict.checks if _needs_a_run(check)]
        without_pass = [
            check
            for check in lacking
            if not (
                admitted and check.state == CheckState.FAIL and check.name not in claimed_checks
            )
            if demands_pass and is_untold(check)
        ]
        contradicted = [
            row
            for row in rows
            if claimed and row.is_contradicted and row.check not in {c.name for c in lacking}
            if self._remember_if_new("claim", row.check, self._worktree.tree, row.why)
        ]
        weakened = [
            tests
            for name, tests in explanation.weakened.items()
            if self._remember_if_new(name, tests.lost[:2] if tests.lost else _passed_count(tests))
        ]
        if without_pass or weakened or loosened or contradicted:
            return TurnProblems(
                explanation, without_pass, weakened, loosened, claimed, admitted, contradicted
            )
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
