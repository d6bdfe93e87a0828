"""For a check with no receipt on its subject, finds the closest receipt on another tree."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.git.command import GitError
from git_evidence.git.history import MAX_ANCESTORS, first_parents
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import FileChange, Repository
from git_evidence.git.tree_distances import differing_paths
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState, passes_in
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import Notes, TolerantNotes

MAX_COMPARED = 20  # of the local runs, and again of those on ancestors


class StaleReceipt(NamedTuple):
    receipt: Receipt
    #: From the tested tree to the judged tree; None if the tested tree is gone.
    changes: list[FileChange] | None
    redefined: bool  # whether the check's definition has changed since


def find_stale(
    repo: Repository,
    notes: Notes,
    verdict: Verdict,
    recent: Sequence[Receipt],
    worktree: WorktreeState | None = None,
) -> dict[str | None, StaleReceipt]:
    """Return a stale receipt for each missing check that has one, by name.

    It is the closest of the latest local passes and those back to the nearest tested ancestor,
    or else the closest failure. A run that differs from the commit only by what is still
    uncommitted in `worktree` counts as the closest, since those files are the likely cause.
    """
    checks = {check.name: check for check in verdict.policy.checks}
    candidates = {
        name: receipts
        for name in _missing_checks(verdict)
        if (receipts := _candidates(repo, notes, verdict.commit, recent, name))
    }
    differing: dict[str, list[str]] = {}
    if trees := {r.tree or "" for rs in candidates.values() if len(rs) > 1 for r in rs}:
        differing = differing_paths(repo, trees, verdict.tree)

    def distance(receipt: Receipt) -> tuple[float, bool]:
        check = checks.get(receipt.check)
        if receipt.tree not in differing:
            return float("inf"), True
        paths = _among_inputs(check, differing[receipt.tree])
        is_left_out = (
            receipt.dirty
            and worktree
            and verdict.commit
            and worktree.is_at(verdict.commit)
            and set(worktree.changed).issuperset(paths)
        )
        return 0 if is_left_out else len(paths), _is_redefined(check, receipt)

    stale = {}
    for name, receipts in candidates.items():
        receipt, check = min(receipts, key=distance), checks.get(name)
        if changes := _diff(repo, receipt.tree, verdict.tree):
            inputs = set(_among_inputs(check, [change.path for change in changes]))
            changes = [change for change in changes if change.path in inputs]
        stale[name] = StaleReceipt(receipt, changes, _is_redefined(check, receipt))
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
        if check.state == CheckState.MISSING
        and not (check.missing_witnesses or check.lacks_isolation)
    ]


def _is_informative(receipt: Receipt) -> bool:
    """Return whether the receipt tells how a check ended on a tree that someone worked on."""
    return receipt.is_finished and bool(receipt.tree) and not receipt.is_experiment


def _is_redefined(check: Check | None, receipt: Receipt) -> bool:
    return bool(check and check.definition != receipt.definition)


def _among_inputs(check: Check | None, paths: list[str]) -> list[str]:
    return check.among_inputs(paths) if check and check.inputs else paths


def _candidates(
    repo: Repository,
    notes: Notes,
    commit: Commit | None,
    recent: Sequence[Receipt],
    name: str | None,
) -> list[Receipt]:
    """Return a check's passes on nearby trees, or else its failures: one for each, newest first."""

    def of_check(receipts: Iterable[Receipt]) -> list[Receipt]:
        return [r for r in receipts if r.check == name and _is_informative(r)]

    in_history: list[Receipt] = []
    for ancestor in first_parents(repo, commit):
        found = of_check(reversed(TolerantNotes(notes).on(ancestor.id, ancestor.tree).receipts))
        in_history += found
        if any(receipt.tree == ancestor.tree for receipt in passes_in(found)):
            break
    sources = [of_check(recent), in_history]
    if any(passes := list(map(passes_in, sources))):
        sources = passes
    by_tree: dict[str | None, Receipt] = {}
    for source in sources:
        for receipt in source[:MAX_COMPARED]:
            by_tree.setdefault(receipt.tree, receipt)
    return list(by_tree.values())


def _diff(repo: Repository, tested: str | None, tree: str) -> list[FileChange] | None:
    try:
        return repo.diff(tested, tree) if tested else None
    except GitError:
        return None
