"""Holds a verdict's counts of tests to those of its base."""

from collections.abc import Sequence

from git_evidence.gate.decision import Verdict, judge_tree
from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.ratchet import hold
from git_evidence.model.records import Record
from git_evidence.model.verdict import CheckVerdict, less_aside, records_of
from git_evidence.store.notes import Notes


def held_to(repo: Repository, notes: Notes, verdict: Verdict, bases: Sequence[Commit]) -> Verdict:
    ratchets = {check.name: check for check in verdict.policy.checks if check.ratchet}

    def held(judged: CheckVerdict) -> CheckVerdict:
        if check := ratchets.get(judged.name):
            filed = records_of(check, verdict.subject_of(check.name), verdict.note.records)
            own = [record for record in less_aside(filed) if record not in judged.untrusted]
            for base in bases:
                judged = hold(judged, own, receipts_at(repo, notes, base, verdict, judged), base.id)
        return judged

    return verdict._replace(checks=list(map(held, verdict.checks)))


def receipts_at(
    repo: Repository, notes: Notes, base: Commit, verdict: Verdict, judged: CheckVerdict
) -> list[Record]:
    """Those of the check as the base defined it, that today's signers vouch for."""
    try:
        policy = (policy_of(repo, base.tree) or Policy()).under(verdict.policy)
        then = judge_tree(repo, notes, base, base.tree, policy)
    except PolicyError:
        return []
    return [receipt for receipt in then.even_aside(judged) if not then.trust.objection(receipt)]
