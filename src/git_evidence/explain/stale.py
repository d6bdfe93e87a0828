"""For a check with no receipt on its subject, finds the closest receipt on another tree."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from git_evidence.gate.decision import Verdict
from git_evidence.git.command import GitError
from git_evidence.git.history import MAX_ANCESTORS, first_parents
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.model.pathspec import parse_pathspec, selects
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import Notes, TolerantNotes


class StaleReceipt(NamedTuple):
    receipt: Receipt
    #: From the tested tree to the judged tree; None if the tested tree is gone.
    changes: list[FileChange] | None
    redefined: bool  # whether the check's definition has changed since


def find_stale(
    repo: Repository, notes: Notes, verdict: Verdict, recent: Sequence[Receipt]
) -> dict[str | None, StaleReceipt]:
    """Return a stale receipt for each missing check that has one, by name.

    It is the newest local run or the nearest ancestor's, whichever tested the more similar tree.
    """
    checks = {check.name: check for check in verdict.policy.checks}
    changes: dict[str | None, list[FileChange] | None] = {}
    stale = {}
    for name in _missing_checks(verdict):
        candidates, check = [], checks.get(name)
        for source in (iter(recent), _receipts_in_history(repo, notes, verdict.commit)):
            if receipt := next((r for r in source if r.check == name and _is_informative(r)), None):
                if receipt.tree not in changes:
                    changes[receipt.tree] = _diff(repo, receipt.tree, verdict.tree)
                redefined = bool(check and check.definition != receipt.definition)
                relevant = _within_inputs(check, changes[receipt.tree])
                candidates.append(StaleReceipt(receipt, relevant, redefined))
        if candidates:
            stale[name] = min(candidates, key=_distance)
    return stale


def as_stale(verdict: Verdict, names: Collection[str | None]) -> Verdict:
    """Return the verdict with these missing checks marked as stale."""
    if not names:
        return verdict
    checks = [c._replace(state=CheckState.STALE) if c.name in names else c for c in verdict.checks]
    return verdict._replace(checks=checks)


class StaleChecks:
    """Tells which checks `find_stale` would call stale, for many commits and without any diff."""

    def __init__(self, repo: Repository, notes: Notes) -> None:
        self._repo = repo
        self._notes = TolerantNotes(notes)
        self._commits: dict[str, Commit] = {}
        #: By commit: the checks that have a receipt on it, and its first parent.
        self._ran_at: dict[str, tuple[set[str | None], str | None]] = {}

    def prefetch(self, commits: Iterable[Commit]) -> None:
        """Take the next batch of commits, so that they need not be read again."""
        self._commits, self._ran_at = {commit.id: commit for commit in commits}, {}

    def stale_in(self, verdict: Verdict) -> set[str | None]:
        """Return the missing checks that ran recently in this clone, or on a near ancestor."""
        if not (missing := set(_missing_checks(verdict))):
            return missing
        never_ran = missing - self._ran_recently
        commit_id = verdict.commit.id if verdict.commit else None
        for _ in range(MAX_ANCESTORS):
            if not (never_ran and commit_id):
                break
            names, commit_id = self._ran_at.get(commit_id) or self._read_commit(commit_id)
            never_ran -= names
        return missing - never_ran

    @cached_property
    def _ran_recently(self) -> set[str | None]:
        return {r.check for r in recent_receipts(self._repo, self._notes) if _is_informative(r)}

    def _read_commit(self, commit_id: str) -> tuple[set[str | None], str | None]:
        commit = self._commits.get(commit_id) or read_commit(self._repo.objects, commit_id)
        if not commit:
            return set(), None
        receipts = self._notes.on(commit.id, commit.tree).receipts
        names = {receipt.check for receipt in receipts if _is_informative(receipt)}
        return self._ran_at.setdefault(commit_id, (names, next(iter(commit.parents), None)))


def _missing_checks(verdict: Verdict) -> list[str | None]:
    return [
        check.name
        for check in verdict.checks
        if check.state == CheckState.MISSING and not check.missing_witnesses
    ]


def _is_informative(receipt: Receipt) -> bool:
    """Return whether the receipt tells how a check ended on a tree that someone worked on."""
    return receipt.is_finished and bool(receipt.tree) and not receipt.is_experiment


def _within_inputs(
    check: Check | None, changes: list[FileChange] | None
) -> list[FileChange] | None:
    if not (check and check.inputs and changes):
        return changes
    pathspecs = tuple(parse_pathspec(text, check.dir) for text in check.inputs)
    return [change for change in changes if selects(pathspecs, os.fsencode(change.path))]


def _distance(stale: StaleReceipt) -> float:
    """Count the differing files, less the run's uncommitted ones, which are the likely cause."""
    if stale.changes is None:
        return float("inf")
    return max(0, len(stale.changes) - stale.receipt.dirty_count)


def _receipts_in_history(
    repo: Repository, notes: Notes, commit: Commit | None
) -> Iterator[Receipt]:
    for ancestor in first_parents(repo, commit):
        yield from reversed(TolerantNotes(notes).on(ancestor.id, ancestor.tree).receipts)


def _diff(repo: Repository, tested: str | None, tree: str) -> list[FileChange] | None:
    try:
        return repo.diff(tested, tree) if tested else None
    except GitError:
        return None
