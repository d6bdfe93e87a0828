"""Finds the runs on a branch in which a test failed."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from git_evidence.git.history import ShallowHistoryError, first_parents, merge_bases, walk_commits
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.note import parse_note
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import failures_in
from git_evidence.store.notes import Notes

MAX_BRANCH_COMMITS = 1000
NAMES_A_FAILING_TEST = b'"failing":["'  # in a receipt's line


class Branch(NamedTuple):
    """The commits that the default branch lacks, newest first, and their merge bases with it."""

    own: list[Commit]
    bases: list[Commit]


class BranchFailure(NamedTuple):
    receipt: Receipt
    commit: Commit | None  # the one whose tree it ran on; None if that tree was not committed
    is_on_base: bool = False


def branch_of(repo: Repository, commit: Commit | None, tip: Commit | None) -> Branch:
    """Return the commit's branch. With no default branch's `tip`, that is its nearest ancestors."""
    if not (commit and tip):
        return Branch(list(first_parents(repo, commit)), [])
    if commit.parents == (tip.id,):  # spares a process
        return Branch([commit], [tip])
    walk = () if commit.id == tip.id else walk_commits(repo, [commit.id], [tip.id])
    if not (own := list(islice(walk, MAX_BRANCH_COMMITS))):
        return Branch([], [commit])
    parents = {parent for each in own for parent in each.parents} - {each.id for each in own}
    if len(parents) <= 1:
        return Branch(own, [base for name in parents if (base := read_commit(repo.objects, name))])
    with suppress(ShallowHistoryError):
        return Branch(own, merge_bases(repo, commit.id, tip.id))
    return Branch(own, [])


def failures_on(notes: Notes, branch: Branch) -> list[BranchFailure]:
    """Return the failures of tests that are filed on the branch, oldest first, signed or not."""
    commits = [*branch.own, *branch.bases]
    by_tree = {commit.tree: commit for commit in commits}
    failures = failures_of_tests(notes, [*(commit.id for commit in commits), *by_tree])
    found = ((receipt, by_tree.get(receipt.tree or "")) for receipt in failures)
    return [BranchFailure(receipt, commit, commit in branch.bases) for receipt, commit in found]


def failures_of_tests(notes: Notes, keys: Iterable[str]) -> list[Receipt]:
    """Return the failures in these notes that name a test. No other line is parsed."""
    lines = (line for line in notes.lines(*keys) if NAMES_A_FAILING_TEST in line)
    return failures_in(parse_note(lines).receipts)
