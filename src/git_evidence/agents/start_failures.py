"""Holds the tree at the end of an agent's turn to the tests that failed at its start."""

from contextlib import suppress

from git_evidence.explain.explanation import Explanation
from git_evidence.explain.lost_failures import fullest_pass, with_lost_failures
from git_evidence.explain.status import explain_target
from git_evidence.gate.branch_failures import BranchFailure, failures_of_tests
from git_evidence.gate.decision import Verdict
from git_evidence.gate.subjects import Target, subjects_in
from git_evidence.git.history import is_on_other_branch
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import passes_in
from git_evidence.store.notes import Notes, TolerantNotes, file_under_keys


def explain_end_of_turn(
    repo: Repository, worktree: Target, start_tree: str | None, continues: bool
) -> Explanation:
    """Explain the worktree, after filing on its tree the start's failures that it has not resolved.

    Neither tree need be committed, so nothing else links the two. From there, `status` and the
    push find those failures too.
    """
    explanation = explain_target(repo, worktree)
    if not start_tree or start_tree == worktree.tree:
        return explanation
    notes, verdict = TolerantNotes(Notes(repo.objects)), explanation.verdict
    at_start = _failures_at_start(repo, notes, start_tree, continues)
    if not (failures := [f for f in at_start if _is_unresolved(repo, notes, f, verdict)]):
        return explanation
    file_under_keys(repo, failures, [worktree.tree])
    return explain_target(repo, worktree)


def _failures_at_start(repo: Repository, notes: Notes, tree: str, continues: bool) -> list[Receipt]:
    """Return the tree's failures. Once it has passed, a new turn inherits none of an older tree."""
    subjects = [tree]
    with suppress(EvidenceError):  # that tree may be gone
        subjects = subjects_in(repo, tree)
    if not (failures := failures_of_tests(notes, subjects)) or continues:
        return failures
    passed = {receipt.check for receipt in passes_in(notes.on(*subjects).receipts)}
    return [failure for failure in failures if failure.tree == tree or failure.check not in passed]


def _is_unresolved(repo: Repository, notes: Notes, failure: Receipt, verdict: Verdict) -> bool:
    """Return whether the tree lacks a pass that ran the failed tests, on the failure's branch."""
    judged = next((check for check in verdict.checks if check.name == failure.check), None)
    if not judged or failure.line in notes.lines(verdict.tree):
        return False
    after = fullest_pass(verdict, judged)
    if after and not with_lost_failures(repo, notes, after, [BranchFailure(failure, None)]):
        return False
    commit, head = failure.commit or "", verdict.commit
    return not (head and repo.is_valid_id(commit) and is_on_other_branch(repo, commit, head.id))
