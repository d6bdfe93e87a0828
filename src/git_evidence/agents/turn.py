"""One turn of a coding agent: what it changed and claimed, and whether to send it back."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import policy_of
from git_evidence.gate.worktree import worktree_target
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import json_digest
from git_evidence.model.verdict import CheckVerdict
from git_evidence.store.pending import current_notes
from git_evidence.system.locks import lock_exclusive

if TYPE_CHECKING:
    from git_evidence.explain.explanation import Explanation
    from git_evidence.explain.weakened import WeakenedTests


MEMORY_KEPT = 30 * 24 * 3600  # seconds

TOLD_KEPT = 200
OPENING = "git-evidence: "  # of what an agent is sent back with


class TurnProblems(NamedTuple):
    """What the agent has not been told yet."""

    explanation: "Explanation"
    unproven: list[CheckVerdict]
    weakened: list["WeakenedTests"]
    loosened: list[str]
    claimed: bool


def goes_on(flag: bool | None, follow_ups: int | None, resumed: bool | None, sent: bool) -> bool:
    """Whether a turn ends for a second time. The first two are the agent's word, if it gives it.
    `resumed` is whether the last prompt was ours, if one came since we `sent` it back or let it go.
    """
    if flag or resumed is not None:
        return bool(flag or resumed)
    return sent if flag is None and follow_ups is None else bool(follow_ups)


@contextmanager
def open_turn(repo: Repository, conversation: str) -> Iterator["Turn"]:
    with memory_of(repo, conversation) as memory:
        yield Turn(repo, memory)


class Turn:
    def __init__(self, repo: Repository, memory: dict[str, Any]) -> None:
        self._repo = repo
        self._memory = memory
        self._now = worktree_target(repo)

    def start(self, prompt: str) -> None:
        """What the user changed before this is not the agent's doing.

        Some agents get our own words as a new prompt, and then forget that they were sent back.
        """
        is_ours: bool | None = bool(self._memory.get("sent")) and OPENING in prompt
        if is_ours and not prompt.startswith(OPENING):
            is_ours = None  # the agent may have wrapped them, or the user quoted them
        self._memory.update(tree=self._now.tree, claimed=False, resumed=is_ours)

    def hear(self, message: str, agent: str) -> None:
        from git_evidence.ledger.attribution import infer_claims

        claims = infer_claims(message, self._now.policy)
        self._memory["claimed"] = bool(claims)
        data = message.encode(errors="backslashreplace")
        if claims and self._is_news("reply", self._now.tree, hashlib.sha256(data).hexdigest()):
            from git_evidence.ledger.replies import stamp

            stamp(self._repo, self._now, data, agent, claims, {})

    def end(self, flag: bool | None, follow_ups: int | None) -> TurnProblems | None:
        """A turn is sent back at most twice: for a missing pass, and then if the agent got that
        pass by weakening the tests.
        """
        memory, now = self._memory, self._now
        before = memory.get("tree") or (now.commit and now.commit.tree)
        claimed, sent = bool(memory.get("claimed")), memory.get("sent")
        again = goes_on(flag, follow_ups, memory.pop("resumed", None), bool(sent))
        is_due = sent == "for a pass" if again else before != now.tree or claimed
        finding = self._find(before, claimed, wants_a_pass=not again) if is_due else None
        sent = finding and ("for a pass" if finding.unproven else "for the rest")
        memory.update(tree=now.tree, claimed=False, sent=sent)
        return finding

    def _find(self, before: str | None, claimed: bool, wants_a_pass: bool) -> TurnProblems | None:
        loosened = self._loosened(before)
        if not (self._now.policy.checks or loosened):
            return None
        from git_evidence.explain.status import explain_target

        explanation = explain_target(self._repo, self._now)
        subject_of = explanation.verdict.subject_of
        unproven = [
            check
            for check in explanation.verdict.checks
            if wants_a_pass and check.name and check.refuses and not (check.missing_witnesses or check.ratchet_shortfall)
            if self._is_news(check.name, subject_of(check.name), check.state == "fail", claimed)
        ]
        weakened = [
            one
            for name, one in explanation.weakened.items()
            if self._is_news(name, one.lost[:2] if one.lost else one.after.passed)
        ]
        if unproven or weakened or loosened:
            return TurnProblems(explanation, unproven, weakened, loosened, claimed)
        return None

    def _loosened(self, before: str | None) -> list[str]:
        """The required checks that the turn dropped, made optional or redefined."""
        repo, old = self._repo, None
        with suppress(EvidenceError):  # that tree may be gone, or its policy broken
            old = policy_of(repo, before) if before else None
        kept = {(c.name, c.definition) for c in self._now.policy.checks if c.required}
        gone = [
            c
            for c in (old.checks if old else ())
            if c.required and (c.name, c.definition) not in kept
        ]
        if gone and DefaultBranch.as_fetched(repo, current_notes(repo)).policy == self._now.policy:
            return []  # it came with the default branch
        return [str(check.name) for check in gone if self._is_news(check.name, check.definition)]

    def _is_news(self, *what: object) -> bool:
        """True once."""
        told, key = self._memory.get("told", []), json_digest(what)[:16]
        if key not in told:
            self._memory["told"] = [*told, key][-TOLD_KEPT:]
        return key not in told


@contextmanager
def memory_of(repo: Repository, conversation: str) -> Iterator[dict[str, Any]]:
    """Locked, since one agent may run the hook twice at once."""
    os.makedirs(folder := os.path.join(repo.state_dir, "turns"), exist_ok=True)
    name = hashlib.sha256(ascii((repo.root, conversation)).encode()).hexdigest()[:32]
    with open(os.path.join(folder, name), "a+b") as file:
        lock_exclusive(file)
        file.seek(0)
        memory: dict[str, Any] = {}
        with suppress(ValueError, TypeError):
            memory.update(json.load(file))
        if not memory:
            _forget_old(folder)
        yield memory
        file.truncate(0)
        file.write(json.dumps(memory).encode())


def _forget_old(folder: str) -> None:
    for entry in os.scandir(folder):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - MEMORY_KEPT:
                os.unlink(entry.path)
