"""For a check with no receipt here, finds the closest one elsewhere. It decides nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.git.command import GitError
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Change, Repository
from git_evidence.model.record import Record, is_object_id
from git_evidence.operations.gate import Verdict
from git_evidence.store.notes import Notes

ANCESTORS = 20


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
    definitions = {check.name: check.definition for check in verdict.policy.checks}
    changes: dict[str, list[Change] | None] = {}
    found = {}
    for name in missing:
        candidates = []
        for source in (iter(recent), _in_history(repo, notes, verdict.commit)):
            finished = (r for r in source if r.check == name and r.result in ("pass", "fail"))
            if receipt := next(finished, None):
                if receipt.subject not in changes:
                    changes[receipt.subject] = _diff(repo, receipt.subject, verdict.tree)
                redefined = definitions.get(name, receipt.definition) != receipt.definition
                candidates.append(Stale(receipt, changes[receipt.subject], redefined))
        if candidates:
            found[name] = min(candidates, key=_distance)
    return found


def _distance(stale: Stale) -> float:
    """A run's own uncommitted changes do not count against it: they are the likely cause."""
    if stale.changes is None:
        return float("inf")
    return max(0, len(stale.changes) - (stale.receipt.number("dirty_count") or 0))


def _in_history(repo: Repository, notes: Notes, commit: Commit | None) -> Iterator[Record]:
    for _ in range(ANCESTORS):
        if commit is None:
            return
        yield from reversed(notes.on(commit.id, commit.tree).receipts)
        commit = read_commit(repo.objects, commit.parents[0]) if commit.parents else None


def _diff(repo: Repository, tested: str, tree: str) -> list[Change] | None:
    try:
        return repo.diff(tested, tree) if is_object_id(tested) else None
    except GitError:
        return None
