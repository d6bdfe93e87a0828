"""For a check with no receipt here, finds the closest one elsewhere. It decides nothing."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from git_evidence.gate.decision import Verdict
from git_evidence.git.command import GitError
from git_evidence.git.history import MAX_ANCESTORS, first_parents
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.model.policy import Check
from git_evidence.model.records import Record
from git_evidence.store.notes import Notes, TolerantNotes
from git_evidence.store.recent import recent_receipts


class StaleReceipt(NamedTuple):
    receipt: Record
    changes: list[FileChange] | None  # from the tested tree to this one; None if that tree is gone
    redefined: bool


def find_stale(
    repo: Repository, notes: Notes, verdict: Verdict, recent: Sequence[Record]
) -> dict[str | None, StaleReceipt]:
    """By check: the newest local run or the nearest ancestor's, whichever differs less."""
    checks = {check.name: check for check in verdict.policy.checks}
    changes: dict[str | None, list[FileChange] | None] = {}
    found = {}
    for name in _missing(verdict):
        candidates, check = [], checks.get(name)
        for source in (iter(recent), _in_history(repo, notes, verdict.commit)):
            if receipt := next((r for r in source if r.check == name and _tells(r)), None):
                if receipt.tree not in changes:
                    changes[receipt.tree] = _diff(repo, receipt.tree, verdict.tree)
                redefined = bool(check and check.definition != receipt.definition)
                candidates.append(
                    StaleReceipt(receipt, _among(check, changes[receipt.tree]), redefined)
                )
        if candidates:
            found[name] = min(candidates, key=_distance)
    return found


def as_stale(verdict: Verdict, names: Collection[str | None]) -> Verdict:
    if not names:
        return verdict
    checks = [c._replace(state="stale") if c.name in names else c for c in verdict.checks]
    return verdict._replace(checks=checks)


class StaleChecks:
    """Which checks `find_stale` would find a receipt for, at each of many commits."""

    def __init__(self, repo: Repository, notes: Notes) -> None:
        self._repo = repo
        self._notes = TolerantNotes(notes)
        self._commits: dict[str, Commit] = {}
        self._ran: dict[str, tuple[set[str | None], str | None]] = {}  # and the first parent

    def expect(self, commits: Iterable[Commit]) -> None:
        self._commits, self._ran = {commit.id: commit for commit in commits}, {}

    def stale_in(self, verdict: Verdict) -> set[str | None]:
        missing = set(_missing(verdict))
        unseen, at = missing and missing - self._recent, verdict.commit and verdict.commit.id
        for _ in range(MAX_ANCESTORS):
            if not (unseen and at):
                break
            names, at = self._ran.get(at) or self._look_at(at)
            unseen = unseen - names if names else unseen
        return missing - unseen

    @cached_property
    def _recent(self) -> set[str | None]:
        return {r.check for r in recent_receipts(self._repo, self._notes) if _tells(r)}

    def _look_at(self, name: str) -> tuple[set[str | None], str | None]:
        if not (commit := self._commits.get(name) or read_commit(self._repo.objects, name)):
            return set(), None
        names = {r.check for r in self._notes.on(commit.id, commit.tree).receipts if _tells(r)}
        return self._ran.setdefault(name, (names, next(iter(commit.parents), None)))


def _missing(verdict: Verdict) -> list[str | None]:
    return [check.name for check in verdict.checks if check.state == "missing" and not check.missing_witnesses]


def _tells(receipt: Record) -> bool:
    """Whether it says how a check ended on a tree that its user had."""
    return receipt.is_finished and bool(receipt.tree) and not receipt.is_experiment


def _among(check: Check | None, changes: list[FileChange] | None) -> list[FileChange] | None:
    """Those that are in its inputs."""
    if not (check and check.inputs and changes):
        return changes
    from git_evidence.model.pathspec import selects

    pathspecs = check.pathspecs
    return [change for change in changes if selects(pathspecs, os.fsencode(change.path))]


def _distance(stale: StaleReceipt) -> float:
    """A run's own uncommitted changes do not count against it: they are the likely cause."""
    if stale.changes is None:
        return float("inf")
    return max(0, len(stale.changes) - (stale.receipt.number("dirty_count") or 0))


def _in_history(repo: Repository, notes: Notes, commit: Commit | None) -> Iterator[Record]:
    for one in first_parents(repo, commit):
        yield from reversed(TolerantNotes(notes).on(one.id, one.tree).receipts)


def _diff(repo: Repository, tested: str | None, tree: str) -> list[FileChange] | None:
    try:
        return repo.diff(tested, tree) if tested else None
    except GitError:
        return None
