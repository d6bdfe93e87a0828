"""One turn of a coding agent: what it changed and claimed, and whether to send it back."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.policy import digest_of
from git_evidence.model.verdict import CheckVerdict
from git_evidence.operations.worktree import target_now
from git_evidence.store.turns import memory_of

if TYPE_CHECKING:
    from git_evidence.operations.explain import Explained
    from git_evidence.operations.weakened import Weakened

TOLD_KEPT = 200


class Finding(NamedTuple):
    """What the agent has not been told yet."""

    explained: "Explained"
    unproven: list[CheckVerdict]
    weakened: list["Weakened"]
    claimed: bool


@contextmanager
def open_turn(repo: Repository, conversation: str) -> Iterator["Turn"]:
    with memory_of(repo, conversation) as memory:
        yield Turn(repo, memory)


class Turn:
    def __init__(self, repo: Repository, memory: dict[str, Any]) -> None:
        self._repo = repo
        self._memory = memory
        self._now = target_now(repo)

    def start(self) -> None:
        """What the user changed before this is not the agent's doing."""
        self._memory.update(tree=self._now.tree, claimed=False)

    def hear(self, message: str, agent: str) -> None:
        from git_evidence.model.attribution import infer_claims

        claims = infer_claims(message, self._now.policy)
        self._memory["claimed"] = bool(claims)
        data = message.encode(errors="backslashreplace")
        if claims and self._is_news("reply", self._now.tree, hashlib.sha256(data).hexdigest()):
            from git_evidence.operations.ledger import stamp

            stamp(self._repo, self._now, data, agent, claims, {})

    def end(self, was_sent_back: bool) -> Finding | None:
        """A turn is sent back at most twice: for a missing pass, and then if the agent got that
        pass by weakening the tests.
        """
        memory, now = self._memory, self._now
        changed = memory["tree"] != now.tree if "tree" in memory else now.dirty
        claimed, asked_for_a_pass = bool(memory.get("claimed")), bool(memory.get("asked"))
        memory.update(tree=now.tree, claimed=False, asked=False)
        is_due = asked_for_a_pass if was_sent_back else changed or claimed
        if not (is_due and now.policy.checks):
            return None
        from git_evidence.operations.look import look_at_target

        explained = look_at_target(self._repo, now)
        subject_of = explained.verdict.subject_of
        unproven = [
            check
            for check in explained.verdict.checks
            if check.refuses and not check.wants and not check.fewer and not was_sent_back
            if self._is_news(check.name, subject_of(check.name), check.state == "fail")
        ]
        weakened = [
            one
            for name, one in explained.weakened.items()
            if self._is_news(name, one.lost[:2] if one.lost else one.after.passed)
        ]
        memory["asked"] = bool(unproven)
        return Finding(explained, unproven, weakened, claimed) if unproven or weakened else None

    def _is_news(self, *what: object) -> bool:
        """True once."""
        told, key = self._memory.get("told", []), digest_of(what)[:16]
        if key not in told:
            self._memory["told"] = [*told, key][-TOLD_KEPT:]
        return key not in told
