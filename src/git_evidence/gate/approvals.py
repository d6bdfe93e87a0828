"""Looks for an approval of a change to the policy."""

from contextlib import suppress

from git_evidence.gate.policies import policy_of
from git_evidence.gate.signatures import signature_lookup
from git_evidence.git.history import require_complete_history, walk_commits
from git_evidence.git.objects import Commit, commit_by_id
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_change import (
    PolicyChange,
    PolicyStep,
    equivalent_steps,
    policy_digest,
    was_undone,
)
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.records import Record, approval_key
from git_evidence.model.trust import Trust
from git_evidence.store.notes import Notes

SPENT = "the default branch has made this change since, and has changed it again"
OTHER_START = "it is of a change from another policy"


def with_approval(
    repo: Repository, notes: Notes, change: PolicyChange, tip: Commit, at_tip: Policy
) -> PolicyChange:
    """An approval of the step from the tip's policy serves too, since a merge takes that step."""
    objections: dict[Record, str] = {}
    for old, new in equivalent_steps([change.old, at_tip], change.new):
        to = policy_digest(new)
        records = notes.on(approval_key(to, tip.id)).records
        trust = Trust(at_tip.gate, signature_lookup(repo, at_tip, records))
        for record in reversed(records):
            if record.kind != "approval" or record.text("to") != to:
                continue
            if record.text("from") != policy_digest(old):
                objections.setdefault(record, OTHER_START)
            elif objection := trust.objection(record):
                objections[record] = objection
            elif _is_spent(repo, record, (old, new), tip, at_tip):
                objections[record] = SPENT
            else:
                return change._replace(approval=record, signers=trust.signature_of(record).names)
    return change._replace(objections=tuple(objections.items()))


def _is_spent(
    repo: Repository, approval: Record, step: PolicyStep, tip: Commit, at_tip: Policy
) -> bool:
    """Otherwise the approval that once let a key in would let it in again after its revocation.

    If the commit after which it was given is not here, the whole history counts against it.
    """
    after = commit_by_id(repo.objects, approval.text("after"))
    if after == tip:
        return False
    known = [after] if after else []
    paths = list(filter(None, {POLICY_FILE, *(policy.gate.signers for policy in (*step, at_tip))}))
    since = walk_commits(repo, [tip.id], [commit.id for commit in known], paths)
    for commit in known + require_complete_history(
        repo, since, "whether the approval was used already"
    ):
        with suppress(PolicyError):
            if was_undone(step, policy_of(repo, commit.tree) or Policy(), at_tip):
                return True
    return False
