"""Finds what a commit changes in the policy, and records that someone approves of just that."""

import time
from shlex import quote
from typing import NamedTuple

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit
from git_evidence.git.remote import default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.git.settings import record_author
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.policy_change import PolicyChange, policy_digest
from git_evidence.model.records import Record, new_record, timestamp
from git_evidence.store.notes import file_record
from git_evidence.store.pending import current_notes
from git_evidence.store.recent import register_local_record


class Proposal(NamedTuple):
    commit: Commit
    tip: Commit | None  # of the default branch
    change: PolicyChange | None

    @property
    def approval(self) -> Record | None:
        """One that a new one would only repeat. An older one may be used up elsewhere."""
        found = self.change.approval if self.change else None
        return found if found and self.tip and found.text("after") == self.tip.id else None


def propose(repo: Repository, revision: str, base: str | None) -> Proposal:
    """Against `base` if one is given, and otherwise where it left the default branch."""
    commit, notes = repo.find_commit(revision), current_notes(repo)
    if commit is None:
        raise EvidenceError(
            f"'{revision}' does not name a commit that is here",
            "get it from its author's clone or fork: git fetch URL BRANCH",
        )
    if base:
        authority = DefaultBranch(repo, notes, repo.commit(base))
    else:
        authority = DefaultBranch.as_fetched(repo, notes)

        if authority.tip is None:
            remote, fix = (
                default_push_remote(repo),
                f"git evidence approve {commit.id[:12]} --base main",
            )
            if remote:
                fix = f"git fetch {quote(remote)} && git remote set-head {quote(remote)} --auto"
            raise EvidenceError("no default branch is known here to compare the policy with", fix)
    own = policy_of(repo, commit.tree) or Policy()
    return Proposal(commit, authority.tip, authority.change(commit, own, bool(base)))


def approve(repo: Repository, proposal: Proposal) -> Record:
    commit, tip, change = proposal
    assert tip and change
    step = {"from": policy_digest(change.old), "to": policy_digest(change.new), "after": tip.id}
    signed_off = {"commit": commit.id, "author": record_author(repo), "at": timestamp(time.time())}
    approval = new_record("approval", step | signed_off)
    file_record(repo, approval)
    register_local_record(repo, approval)
    return approval
