"""Finds what a commit changes in the policy, and records an approval of exactly that change."""

import time
from typing import NamedTuple

from git_evidence.gate.approvals import find_policy_change
from git_evidence.gate.default_branch import default_branch_at, fetched_default_branch
from git_evidence.gate.subjects import target_at
from git_evidence.git.objects import Commit
from git_evidence.git.remote import default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.git.settings import record_author
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, approve_command, git
from git_evidence.model.policy_change import policy_digest
from git_evidence.model.records import Approval, timestamp
from git_evidence.model.verdict import PolicyChange
from git_evidence.store.local_records import register_local_record
from git_evidence.store.notes import file_record
from git_evidence.store.pending import current_notes


class Proposal(NamedTuple):
    """A commit, and its change to the policy if that needs an approval."""

    commit: Commit
    default_tip: Commit
    change: PolicyChange | None

    @property
    def current_approval(self) -> Approval | None:
        """The approval that was given at the default branch's present tip, if any.

        An older one counts here too, but another clone may know that it was used and reverted.
        """
        approval = self.change.approval if self.change else None
        return approval if approval and approval.after == self.default_tip.id else None


def find_proposal(repo: Repository, revision: str, base: str | None) -> Proposal:
    """Compare a commit's policy with that of `base`, or else with that of its merge base."""
    commit, notes = repo.find_commit(revision), current_notes(repo)
    if commit is None:
        raise EvidenceError(
            f"'{revision}' does not name a commit that is here",
            Hint(git("fetch", "URL", "BRANCH"), "get it from its author's clone or fork"),
        )
    branch = default_branch_at(repo, repo.commit(base)) if base else fetched_default_branch(repo)
    if branch.tip is None:
        fix = approve_command(commit.id, "main")
        if remote := default_push_remote(repo):
            fix = git("fetch", remote).then(git("remote", "set-head", remote, "--auto"))
        raise EvidenceError("no default branch is known here to compare the policy with", Hint(fix))
    target = target_at(repo, commit)
    change = find_policy_change(repo, notes, branch, target, replaces_tip=bool(base))
    return Proposal(commit, branch.tip, change)


def approve(repo: Repository, proposal: Proposal, change: PolicyChange) -> Approval:
    """Store an approval of the proposal's change, and return it."""
    approval = Approval(
        old_digest=policy_digest(change.old),
        new_digest=policy_digest(change.new),
        after=proposal.default_tip.id,
        commit=proposal.commit.id,
        author=record_author(repo),
        at=timestamp(time.time()),
    )
    file_record(repo, approval)
    register_local_record(repo, approval)
    return approval
