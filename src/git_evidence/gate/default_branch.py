"""The default branch, which sets the gate's rules so that a commit cannot authorise itself."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from git_evidence.gate.policies import last_readable_policy
from git_evidence.git.history import MergeBaseCache, ShallowHistoryError, merge_bases
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.remote import Remote, default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES


class DefaultBranch(NamedTuple):
    """The default branch's tip and policy. Both are None if there is no such branch."""

    tip: Commit | None
    policy: Policy | None
    refs: Sequence[str]  # its name, then those of the branches that would replace it if created
    is_stand_in: bool = False  # see `with_stand_in`
    merge_base_cache: MergeBaseCache | None = None  # for a caller that judges a whole history

    def would_be_replaced_by(self, ref: str) -> bool:
        """Return whether creating this ref would make it the default branch, with a new policy."""
        return ref in self.refs[1:] and self.policy is not None

    def requires_witnesses(self, ref: str) -> bool:
        """Return whether a push to this ref needs the checks' witnesses.

        Other branches do not, so that CI and other people can fetch the commit and test it.
        """
        return ref in self.refs or ref.startswith("refs/tags/")

    def with_stand_in(self, repo: Repository, old_tip: Commit) -> "DefaultBranch":
        """Use a branch's own old tip where there is no default branch.

        That way, a branch at least cannot drop its own rules.
        """
        return default_branch_at(repo, old_tip, self.refs)._replace(is_stand_in=True)

    def bases_of(
        self, repo: Repository, commit: Commit | None, replaces_tip: bool = False
    ) -> list[Commit]:
        """Return the commits to compare a commit with: its merge bases, or the tip it replaces."""
        if not (self.tip and commit):
            return []
        if replaces_tip:
            return [self.tip]
        if self.merge_base_cache:
            return self.merge_base_cache.bases_of(commit)
        return merge_bases(repo, commit.id, self.tip.id)

    def policy_once_merged(
        self, repo: Repository, commit: Commit | None, commit_policy: Policy
    ) -> Policy:
        """Return the policy that would be in force after the commit is merged.

        The default branch's gate and signers apply, unless the commit changes them itself. A key
        that the default branch has revoked stays revoked.
        """
        inherited = commit_policy.with_gate_of(self.policy)
        if not (commit and self.policy) or inherited == commit_policy:
            return commit_policy
        with suppress(ShallowHistoryError):
            base = next(iter(self.bases_of(repo, commit)), None)
            at_base = last_readable_policy(repo, base) or Policy()
            if commit_policy.with_gate_of(at_base) != commit_policy:
                revoked = set(at_base.signers) - set(self.policy.signers)
                kept = tuple(signer for signer in commit_policy.signers if signer not in revoked)
                return commit_policy._replace(signers=kept)
        return inherited


NO_DEFAULT_BRANCH = DefaultBranch(None, None, DEFAULT_BRANCH_NAMES)


def default_branch_at(
    repo: Repository, tip: Commit | None, refs: Sequence[str] = DEFAULT_BRANCH_NAMES
) -> DefaultBranch:
    """Return the default branch that has this tip, with the policy in force there."""
    return DefaultBranch(tip, last_readable_policy(repo, tip), refs)


def fetched_default_branch(repo: Repository, revision: str | None = None) -> DefaultBranch:
    """Return the default branch of the usual push remote, as it was last fetched.

    If there is none and `revision` names a branch, its tracking ref stands in, as in a push.
    """
    if not (name := default_push_remote(repo)):
        return NO_DEFAULT_BRANCH
    remote = Remote(repo, name)
    if (head := remote.guessed_head).tip:
        return default_branch_at(repo, read_commit(repo.objects, head.tip), [head.ref])
    ref = repo.full_ref_name(revision) if revision else ""
    fetched = remote.tracking_tip(ref) if ref.startswith("refs/heads/") else None
    old_tip = read_commit(repo.objects, fetched) if fetched else None
    return NO_DEFAULT_BRANCH.with_stand_in(repo, old_tip) if old_tip else NO_DEFAULT_BRANCH
