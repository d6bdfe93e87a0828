"""Looks up the evidence for a tree, and asks the rules for a verdict."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.gate.signatures import signature_lookup
from git_evidence.gate.subjects import narrowed_subjects
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.ratchet import apply_ratchet
from git_evidence.model.note import Note
from git_evidence.model.records import Record
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckVerdict, judge_checks, records_of, without_experiments
from git_evidence.store.notes import Notes

if TYPE_CHECKING:
    from git_evidence.model.policy_change import PolicyChange
else:  # a field's type in quotes would start Python's compiler, at a twentieth of the hook's time
    PolicyChange = object


class Verdict(NamedTuple):
    commit: Commit | None  # for a worktree, its HEAD
    tree: str
    policy: Policy  # with the gate and the signers that were in force
    checks: list[CheckVerdict]
    note: Note
    trust: Trust
    change: PolicyChange | None = None
    narrowed: Mapping[str | None, str] = {}  # the subjects of the checks that have `inputs`

    def subject_of(self, name: str | None) -> str:
        return self.narrowed.get(name, self.tree)

    def receipts_of(self, judged: CheckVerdict) -> list[Record]:
        """What the check, or the ad-hoc command, has on its subject."""
        return without_experiments(self.all_receipts_of(judged))

    def all_receipts_of(self, judged: CheckVerdict) -> list[Record]:
        subject = self.subject_of(judged.name)
        if check := next((c for c in self.policy.checks if c.name == judged.name), None):
            return records_of(check, subject, self.note.receipts)
        definition = judged.record.definition if judged.record else None
        return list(self.note.ad_hoc.get((subject, definition), ()))

    @property
    def unapproved(self) -> PolicyChange | None:
        return self.change if self.change and not self.change.approval else None

    @property
    def admitted(self) -> bool:
        return not self.unapproved and not any(check.refuses for check in self.checks)


def judge_tree(
    repo: Repository,
    notes: Notes,
    commit: Commit | None,
    tree: str,
    policy: Policy,
    witnessed: bool = False,
) -> Verdict:
    narrowed = narrowed_subjects(repo, policy, tree)
    note = notes.on(tree, *narrowed.values(), commit.id if commit else None)
    seal = signature_lookup(repo, policy, note.records)
    checks = judge_checks(policy, tree, note.records, seal, witnessed, narrowed)
    return Verdict(commit, tree, policy, checks, note, Trust(policy.gate, seal), None, narrowed)


def held_to(repo: Repository, notes: Notes, verdict: Verdict, bases: Sequence[Commit]) -> Verdict:
    ratchets = {check.name: check for check in verdict.policy.checks if check.ratchet}

    def held(judged: CheckVerdict) -> CheckVerdict:
        if check := ratchets.get(judged.name):
            filed = records_of(check, verdict.subject_of(check.name), verdict.note.records)
            own = [
                record for record in without_experiments(filed) if record not in judged.untrusted
            ]
            for base in bases:
                judged = apply_ratchet(
                    judged, own, receipts_at(repo, notes, base, verdict, judged), base.id
                )
        return judged

    return verdict._replace(checks=list(map(held, verdict.checks)))


def receipts_at(
    repo: Repository, notes: Notes, base: Commit, verdict: Verdict, judged: CheckVerdict
) -> list[Record]:
    """Those of the check as the base defined it, that today's signers vouch for."""
    try:
        policy = (policy_of(repo, base.tree) or Policy()).with_gate_of(verdict.policy)
        then = judge_tree(repo, notes, base, base.tree, policy)
    except PolicyError:
        return []
    return [receipt for receipt in then.all_receipts_of(judged) if not then.trust.objection(receipt)]
