"""A commit cannot authorise itself: what the default branch has to say about it."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from git_evidence.gate.decision import Verdict, judge_tree
from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit, entry_at, read_commit
from git_evidence.git.remote import Remote, default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES
from git_evidence.store.notes import Notes

if TYPE_CHECKING:
    from git_evidence.git.history import MergeBaseCache
    from git_evidence.model.policy_change import PolicyChange


class DefaultBranch:
    """`tip` is None if there is no default branch. `refs` are the names that it has, or may get."""

    def __init__(
        self,
        repo: Repository,
        notes: Notes,
        tip: Commit | None,
        refs: Sequence[str] = DEFAULT_BRANCH_NAMES,
    ) -> None:
        self._repo = repo
        self._notes = notes
        self.tip = tip
        self.refs = refs
        #: For whoever asks about a whole history.
        self.forks: MergeBaseCache | None = None

    @classmethod
    def as_fetched(cls, repo: Repository, notes: Notes) -> "DefaultBranch":
        """By the usual remote's tracking refs, without asking it."""
        name = default_push_remote(repo)
        if name and (branch := Remote(repo, name).guessed_head).tip:
            return cls(repo, notes, read_commit(repo.objects, branch.tip), [branch.ref])
        return cls(repo, notes, None)

    def would_take_over(self, ref: str) -> bool:
        """Whether making this ref would make it the default branch, in place of a stand-in."""
        return ref in self.refs[1:] and self.policy is not None

    def requires_witnesses(self, ref: str) -> bool:
        """Other branches are free of that, so that CI and other people can get the commit."""
        return ref in self.refs or ref.startswith("refs/tags/")

    @cached_property
    def policy(self) -> Policy | None:
        return readable_policy(self._repo, self.tip)

    def judge(
        self, commit: Commit, own: Policy | None, witnessed: bool, replaces_tip: bool = False
    ) -> Verdict:
        """`own` is the commit's policy."""
        own = own or Policy()
        in_force = own.with_gate_of(self.policy)
        verdict = judge_tree(self._repo, self._notes, commit, commit.tree, in_force, witnessed)
        verdict = self.ratcheted(verdict, replaces_tip)
        return verdict._replace(change=self.change(commit, own, replaces_tip))

    def ratcheted(self, verdict: Verdict, replaces_tip: bool = False) -> Verdict:
        if not (self.tip and verdict.commit and any(c.ratchet for c in verdict.policy.checks)):
            return verdict
        from git_evidence.gate.decision import held_to

        bases = self._bases(verdict.commit, replaces_tip)
        return held_to(
            self._repo, self._notes, verdict, [b for b in bases if b.tree != verdict.tree]
        )

    def _bases(self, commit: Commit, replaces_tip: bool) -> list[Commit]:
        from git_evidence.git.history import merge_bases

        assert self.tip
        if replaces_tip:
            return [self.tip]
        return (
            self.forks.bases_of(commit) if self.forks else merge_bases(self._repo, commit.id, self.tip.id)
        )

    def change(self, commit: Commit, own: Policy, replaces_tip: bool) -> "PolicyChange | None":
        """A commit that asks no less than the tip does needs no approval, wherever it began."""
        if not (self.tip and self.policy) or own == self.policy:
            return None
        from git_evidence.gate.approvals import with_approval
        from git_evidence.model.policy_change import needs_approval

        if not needs_approval(self.policy, own):
            return None
        bases = self._bases(commit, replaces_tip)
        unrelated = not bases and own != Policy()  # another history may have no policy of its own
        if unrelated or any(self._could_add_a_key(base, commit) for base in bases):
            bases = [self.tip]
        changes = [
            with_approval(self._repo, self._notes, change, self.tip, self.policy)
            for base in bases
            if (change := self._change_from(base, commit, own))
        ]
        return min(changes, key=lambda change: bool(change.approval), default=None)

    def _change_from(self, base: Commit, commit: Commit, own: Policy) -> "PolicyChange | None":
        from git_evidence.model.policy_change import PolicyChange, needs_approval

        old = readable_policy(self._repo, base)
        if not (old and self.policy and needs_approval(old, own)):
            return None
        diverged = base == self.tip and not self._repo.is_ancestor(base.id, commit.id)
        return PolicyChange(
            base.id, old, own, diverged or not self.refs, self.policy.gate.approvers
        )

    def _could_add_a_key(self, base: Commit, commit: Commit) -> bool:
        """Git merges text. So an edit to the signers file can put a key on the default branch
        unseen, if the base's policy does not read that file, or has a key that was revoked since.
        """
        assert self.policy
        path, old = self.policy.gate.signers, readable_policy(self._repo, base) or Policy()
        if not path or (old.gate.signers == path and set(old.signers) <= set(self.policy.signers)):
            return False
        before, after = (entry_at(self._repo.objects, one.tree, path) for one in (base, commit))
        return before != after

    def once_merged(self, commit: Commit | None, own: Policy) -> Policy:
        """The policy with the default branch's gate and signers, unless it changes them itself.
        A key that was revoked there stays so.
        """
        if not (self.tip and commit and self.policy) or (theirs := own.with_gate_of(self.policy)) == own:
            return own
        from git_evidence.git.history import ShallowHistoryError

        with suppress(ShallowHistoryError):
            base = next(iter(self._bases(commit, False)), None)
            if own.with_gate_of(old := readable_policy(self._repo, base) or Policy()) != own:
                revoked = set(old.signers) - set(self.policy.signers)
                return own._replace(signers=tuple(s for s in own.signers if s not in revoked))
        return theirs


def readable_policy(repo: Repository, commit: Commit | None) -> Policy | None:
    """A broken policy gives way to the one before it, so that its repair can be pushed."""
    while commit:
        with suppress(PolicyError):
            return policy_of(repo, commit.tree)
        if not commit.parents:
            break
        if not (parent := read_commit(repo.objects, commit.parents[0])):
            from git_evidence.git.history import ShallowHistoryError

            raise ShallowHistoryError(f"which policy came before the broken one of {commit.id[:7]}")
        commit = parent
    return None
