"""Looks up the evidence for a tree, and asks the rules for a verdict."""

from typing import TYPE_CHECKING, NamedTuple

from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.record import Note
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckVerdict, judge
from git_evidence.operations.seals import seals_among
from git_evidence.store.journal import recover
from git_evidence.store.notes import Notes

if TYPE_CHECKING:
    from git_evidence.model.policy_change import PolicyChange


class Verdict(NamedTuple):
    commit: Commit | None  # for a worktree, its HEAD
    tree: str
    policy: Policy  # with the gate and the signers that were in force
    checks: list[CheckVerdict]
    note: Note
    trust: Trust
    change: "PolicyChange | None" = None

    @property
    def unapproved(self) -> "PolicyChange | None":
        return self.change if self.change and not self.change.approval else None

    @property
    def admitted(self) -> bool:
        return not self.unapproved and not any(check.refuses for check in self.checks)


def current_notes(repo: Repository) -> Notes:
    """The notes, with the receipts of dead runs filed first."""
    recover(repo)
    return Notes(repo.objects)


def judge_tree(
    repo: Repository,
    notes: Notes,
    commit: Commit | None,
    tree: str,
    policy: Policy,
    witnessed: bool = False,
) -> Verdict:
    note = notes.on(tree, commit.id if commit else None)
    seal = seals_among(repo, policy, note.records)
    checks = judge(policy, tree, note.records, seal, witnessed)
    return Verdict(commit, tree, policy, checks, note, Trust(policy.gate, seal))
