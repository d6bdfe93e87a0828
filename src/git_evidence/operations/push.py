"""Chooses which commits of a push the gate judges, and judges them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.push import Update
from git_evidence.operations.gate import Verdict, judge_tree
from git_evidence.operations.policies import policy_of
from git_evidence.store.notes import Notes

if TYPE_CHECKING:
    from git_evidence.git.remote import DefaultBranch, Remote


class Judged(NamedTuple):
    """One commit of one pushed ref."""

    update: Update
    commit: Commit
    outcome: Verdict | PolicyError
    only_warn: bool = False

    @property
    def admitted(self) -> bool:
        return isinstance(self.outcome, Verdict) and self.outcome.admitted


class Push:
    def __init__(
        self, repo: Repository, notes: Notes, remote: str, url: str, updates: Sequence[Update]
    ) -> None:
        self._repo = repo
        self._notes = notes
        self._destination = (remote, url)
        self._updates = updates
        #: Whether the remote's default branch may hold commits that we could not see it hold.
        self.needs_fetch = False

    def judge(self) -> Iterator[Judged]:
        for update in self._updates:
            if update.new and not update.is_ours and (tip := self._commit(update.new)):
                yield from self._judge_ref(update, tip)

    def _judge_ref(self, update: Update, tip: Commit) -> Iterator[Judged]:
        policy = self._policy(tip) or Policy()
        gate = (policy if isinstance(policy, Policy) else Policy()).gate
        if isinstance(policy, Policy) and not gate.covers(update.ref):
            return
        judged = Judged(update, tip, self._outcome(tip, policy), gate.mode == "warn")
        # Asking what the remote holds is slow, and cannot turn an admission into a refusal.
        if judged.admitted or not self._remote_holds(tip):
            yield judged
        if gate.commits == "all":
            for commit in self._new_commits(update, tip):
                if own := self._policy(commit):
                    yield Judged(update, commit, self._outcome(commit, own), judged.only_warn)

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

    def _outcome(self, commit: Commit, policy: Policy | PolicyError) -> Verdict | PolicyError:
        if isinstance(policy, PolicyError):
            return policy
        return judge_tree(self._notes, commit, commit.tree, policy)

    def _new_commits(self, update: Update, tip: Commit) -> Iterator[Commit]:
        old = read_commit(self._repo.objects, update.old) if update.old else None
        held, _ = self._tip_of(self._remote.remembered or self._remote.asked)
        known = filter(None, (held, old.id if old else None))
        for commit_id in self._repo.history(tip.id, known):
            if commit_id != tip.id and (commit := self._commit(commit_id)):
                yield commit

    def _remote_holds(self, commit: Commit) -> bool:
        """Tracking refs can be out of date, so they may say no, but only the remote says yes."""
        if remembered := self._remote.remembered:
            tip, certain = self._tip_of(remembered)
            if not (held := self._reaches(tip, commit)) or certain:
                return held
        return self._reaches(self._tip_of(self._remote.asked)[0], commit)

    def _reaches(self, tip: str | None, commit: Commit) -> bool:
        return tip is not None and self._repo.is_ancestor(commit.id, tip)

    def _tip_of(self, branch: "DefaultBranch | None") -> tuple[str | None, bool]:
        """Its tip, and whether git has just heard that from the remote, for this very push."""
        if branch is None:
            return None, False
        for update in self._updates:
            if update.ref == branch.ref:
                if update.old is None:
                    return None, True
                if old := read_commit(self._repo.objects, update.old):
                    return old.id, True
        self.needs_fetch = branch.tip is None
        return branch.tip, False

    @cached_property
    def _remote(self) -> "Remote":
        from git_evidence.git.remote import Remote

        return Remote(self._repo, *self._destination)
