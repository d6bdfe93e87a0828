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
    from git_evidence.git.remote import DefaultBranch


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
        self._remote = remote
        self._url = url
        self._updates = updates

    def judge(self) -> Iterator[Judged]:
        for update in self._updates:
            if update.new and not update.is_ours and (tip := self._commit(update.new)):
                yield from self._judge_ref(update, tip)

    @property
    def needs_fetch(self) -> bool:
        """Whether the remote's default branch may hold commits that we could not see it hold."""
        return self._default is not None and self._default.tip is None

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
        known = filter(None, (self._default_tip, old.id if old else None))
        for commit_id in self._repo.history(tip.id, known):
            if commit_id != tip.id and (commit := self._commit(commit_id)):
                yield commit

    def _remote_holds(self, commit: Commit) -> bool:
        tip = self._default_tip
        return tip is not None and self._repo.is_ancestor(commit.id, tip)

    @cached_property
    def _default(self) -> "DefaultBranch | None":
        from git_evidence.git.remote import default_branch

        return default_branch(self._repo, self._remote, self._url)

    @cached_property
    def _default_tip(self) -> str | None:
        if self._default is None:
            return None
        for update in self._updates:
            # Git has just heard this from the remote, so it outranks the remote-tracking ref.
            if update.ref == self._default.ref:
                if update.old is None:
                    return None
                if old := read_commit(self._repo.objects, update.old):
                    return old.id
        return self._default.tip
