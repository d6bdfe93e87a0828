"""Looks up the evidence for a tree, and asks the rules for a verdict."""

from typing import NamedTuple

from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.record import Note
from git_evidence.model.verdict import CheckVerdict, judge
from git_evidence.operations.policies import policy_of
from git_evidence.store.journal import recover
from git_evidence.store.notes import Notes


class Verdict(NamedTuple):
    commit: Commit | None  # for a worktree, its HEAD
    tree: str
    policy: Policy
    checks: list[CheckVerdict]
    note: Note

    @property
    def admitted(self) -> bool:
        return not any(check.refuses for check in self.checks)


def current_notes(repo: Repository) -> Notes:
    """The notes, with the receipts of dead runs filed first."""
    recover(repo)
    return Notes(repo.objects)


def judge_tree(notes: Notes, commit: Commit | None, tree: str, policy: Policy) -> Verdict:
    note = notes.on(tree, commit.id if commit else None)
    return Verdict(commit, tree, policy, judge(policy, tree, note.records), note)


def judge_commit(repo: Repository, notes: Notes, commit: Commit) -> Verdict:
    return judge_tree(notes, commit, commit.tree, policy_of(repo, commit.tree) or Policy())
