"""For a check with no receipt here, finds the closest one elsewhere. It decides nothing."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.history import first_parents
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Change, Repository
from git_evidence.model.policy import Check
from git_evidence.model.record import Record
from git_evidence.operations.gate import Verdict
from git_evidence.store.notes import Notes


class Stale(NamedTuple):
    receipt: Record
    changes: list[Change] | None  # from the tested tree to this one; None if that tree is gone
    redefined: bool


def find_stale(
    repo: Repository, notes: Notes, verdict: Verdict, recent: Sequence[Record]
) -> dict[str | None, Stale]:
    """By check: the newest local run or the nearest ancestor's, whichever differs less."""
    missing = [
        check.name for check in verdict.checks if check.state == "missing" and not check.wants
    ]
    checks = {check.name: check for check in verdict.policy.checks}
    changes: dict[str | None, list[Change] | None] = {}
    found = {}
    for name in missing:
        candidates, check = [], checks.get(name)
        for source in (iter(recent), _in_history(repo, notes, verdict.commit)):
            finished = (r for r in source if r.check == name and r.is_finished and r.tree)
            if receipt := next((r for r in finished if not r.is_on_the_side), None):
                if receipt.tree not in changes:
                    changes[receipt.tree] = _diff(repo, receipt.tree, verdict.tree)
                redefined = bool(check and check.definition != receipt.definition)
                candidates.append(Stale(receipt, _among(check, changes[receipt.tree]), redefined))
        if candidates:
            found[name] = min(candidates, key=_distance)
    return found


def _among(check: Check | None, changes: list[Change] | None) -> list[Change] | None:
    """Those that are in its inputs."""
    if not (check and check.inputs and changes):
        return changes
    from git_evidence.model.pathspec import selects

    pathspecs = check.pathspecs
    return [change for change in changes if selects(pathspecs, os.fsencode(change.path))]


def _distance(stale: Stale) -> float:
    """A run's own uncommitted changes do not count against it: they are the likely cause."""
    if stale.changes is None:
        return float("inf")
    return max(0, len(stale.changes) - (stale.receipt.number("dirty_count") or 0))


def _in_history(repo: Repository, notes: Notes, commit: Commit | None) -> Iterator[Record]:
    for one in first_parents(repo, commit):
        yield from reversed(notes.on(one.id, one.tree).receipts)


def _diff(repo: Repository, tested: str | None, tree: str) -> list[Change] | None:
    try:
        return repo.diff(tested, tree) if tested else None
    except GitError:
        return None
