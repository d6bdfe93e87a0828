"""Looks for an approval of a change to the policy."""

from git_evidence.git.history import HistoryCut, is_shallow, walk, whole
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_change import PolicyChange, digest
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.record import Record, is_object_id
from git_evidence.model.trust import Trust
from git_evidence.operations.policies import policy_of
from git_evidence.operations.seals import seals_among
from git_evidence.store.notes import Notes

SPENT = "the default branch had this policy since, and has changed it again"


def approval_key(policy: Policy, like: str) -> str:
    """Where approvals of this policy are filed: its digest, as long as the object id `like`."""
    return digest(policy)[: len(like)]


def with_approval(
    repo: Repository, notes: Notes, change: PolicyChange, tip: Commit, at_tip: Policy
) -> PolicyChange:
    """An approval of the step from the tip's policy serves too, since a merge takes that step."""
    starts, end = {digest(change.old), digest(at_tip)}, digest(change.new)
    records = notes.on(approval_key(change.new, tip.id)).records
    trust = Trust(at_tip.gate, seals_among(repo, at_tip, records))
    objections = []
    for record in reversed(records):
        if record.kind == "approval" and record.text("from") in starts and record.text("to") == end:
            objection = trust.objection(record)
            if not objection and not _is_spent(repo, record, change.new, tip):
                return change._replace(approval=record, signers=trust.seal(record).names)
            objections.append((record, objection or SPENT))
    return change._replace(objections=tuple(objections))


def _is_spent(repo: Repository, approval: Record, approved: Policy, tip: Commit) -> bool:
    """Otherwise the approval that once let a key in would let it in again after its revocation."""
    after, need = approval.text("after"), "whether the approval was used already"
    if after == tip.id or not is_object_id(after):
        return False
    if not read_commit(repo.objects, after):
        if is_shallow(repo):
            raise HistoryCut(need)
        return False
    paths = list(filter(None, (POLICY_FILE, approved.gate.signers)))
    since = whole(repo, walk(repo, [tip.id], [after], paths), need)
    return any(_digest_at(repo, commit) == approval.text("to") for commit in since)


def _digest_at(repo: Repository, commit: Commit) -> str | None:
    try:
        return digest(policy_of(repo, commit.tree) or Policy())
    except PolicyError:
        return None
