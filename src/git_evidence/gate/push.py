"""Chooses which commits of a push the gate judges, and judges them. Both hooks do this."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.plumbing import in_batches
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.refs import RefUpdate
from git_evidence.store.notes import Notes


class DestinationHead(NamedTuple):
    """The default branch: its name, then those of branches that would take its place if they
    were made; and its tip, if it exists.
    """

    refs: tuple[str, ...]
    tip: Commit | None
    certain: bool = True  # whether the repository itself has just said so


class Destination(Protocol):
    @property
    def default(self) -> DestinationHead: ...

    def holds(self, commit: Commit) -> bool:
        """Whether the default branch does."""


class PushedCommit(NamedTuple):
    """One commit of one pushed ref."""

    update: RefUpdate
    commit: Commit
    outcome: Verdict | PolicyError
    only_warn: bool = False

    @property
    def admitted(self) -> bool:
        return isinstance(self.outcome, Verdict) and self.outcome.admitted


class Push:
    def __init__(
        self, repo: Repository, notes: Notes, destination: Destination, updates: Sequence[RefUpdate]
    ) -> None:
        self._repo = repo
        self.notes = notes
        self._destination = destination
        self._updates = updates

    @cached_property
    def tips(self) -> list[tuple[RefUpdate, Commit]]:
        theirs = (update for update in self._updates if not update.is_ours)
        return [(u, tip) for u in theirs if u.new and (tip := self._commit(u.new))]

    @cached_property
    def authority(self) -> DefaultBranch:
        default = self._destination.default
        return DefaultBranch(self._repo, self.notes, default.tip, default.refs)

    @cached_property
    def judged(self) -> list[PushedCommit]:
        return [one for update, tip in self.tips for one in self._judge_ref(update, tip)]

    def known_before(self, update: RefUpdate) -> list[str]:
        """The commits whose history is not new with this update."""
        tip = self.authority.tip
        return list(filter(None, (update.old, tip.id if tip else None)))

    def _judge_ref(self, update: RefUpdate, tip: Commit) -> Iterator[PushedCommit]:
        own = self._policy(tip)
        authority, replaces_tip = self._authority_over(update)
        ruling = authority.policy or own or Policy()
        gate = (ruling if isinstance(ruling, Policy) else Policy()).gate
        gated = gate.covers(update.ref) or self.authority.would_take_over(update.ref)
        if isinstance(ruling, Policy) and not gated:
            return
        witnessed = self.authority.requires_witnesses(update.ref)

        def judged(
            commit: Commit, policy: Policy | PolicyError | None, is_tip: bool
        ) -> PushedCommit:
            if isinstance(policy, PolicyError):
                return PushedCommit(update, commit, policy, gate.mode == "warn")
            try:
                verdict = authority.judge(commit, policy, witnessed, replaces_tip and is_tip)
            except PolicyError as error:  # its inputs match nothing
                return judged(commit, error, is_tip)
            return PushedCommit(update, commit, verdict, gate.mode == "warn")

        first = judged(tip, own, True)
        # Asking what the remote holds is slow, and cannot turn an admission into a refusal.
        if first.admitted or not self._destination.holds(tip):
            yield first
        elif replaces_tip and tip != self.authority.tip:
            yield from _rewound(first)
        if gate.commits == "all":
            for commit in self._new_commits(tip, update):
                if commit.id != tip.id and (policy := self._policy(commit)):
                    yield judged(commit, policy, False)

    def _authority_over(self, update: RefUpdate) -> tuple[DefaultBranch, bool]:
        """And whether the update replaces its tip. With no default branch, a ref at least cannot
        shed its own rules.
        """
        old = None if self.authority.tip else update.old
        if old and (commit := read_commit(self._repo.objects, old)):
            return DefaultBranch(self._repo, self.notes, commit, ()), True
        return self.authority, update.ref in self.authority.refs

    def _new_commits(self, tip: Commit, update: RefUpdate) -> Iterator[Commit]:
        from git_evidence.git.history import walk_commits

        announce = self._repo.objects.read_ahead
        for batch in in_batches(walk_commits(self._repo, [tip.id], self.known_before(update))):
            announce(commit.tree for commit in batch)
            self.notes.fanout.read_ahead((key for c in batch for key in (c.id, c.tree)), announce)
            yield from batch

    def _commit(self, object_id: str) -> Commit | None:
        """None for a tag of a tree or a blob."""
        commit = read_commit(self._repo.objects, object_id)
        if commit is None and self._repo.objects.read(object_id) is None:
            raise EvidenceError(f"the pushed object {object_id} is not here", "git fsck")
        return commit

    def _policy(self, commit: Commit) -> Policy | PolicyError | None:
        try:
            return policy_of(self._repo, commit.tree)
        except PolicyError as error:
            return error


def _rewound(held: PushedCommit) -> Iterator[PushedCommit]:
    """The default branch may go back to a commit that it holds, but not to an older policy."""
    if isinstance(held.outcome, PolicyError):
        yield held
    elif held.outcome.unapproved:
        yield held._replace(outcome=held.outcome._replace(checks=[]))
