"""For a check with no receipt on its subject, finds the closest receipt on another tree."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from git_evidence.explain.check_groups import grouped
from git_evidence.explain.worktree_state import WorktreeState
from git_evidence.gate.decision import Verdict
from git_evidence.git.command import GitError
from git_evidence.git.history import MAX_ANCESTORS, first_parents
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.partial_clone import absent_objects, fetch_trees
from git_evidence.git.repository import FileChange, Repository
from git_evidence.git.tree_distances import differing_paths
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState, passes_in
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import Notes, TolerantNotes

MAX_COMPARED = 20  # of the local runs, and again of those on ancestors

ReceiptsByCheck = dict[str | None, list[Receipt]]


class StaleReceipt(NamedTuple):
    receipt: Receipt
    #: From the tested tree to the judged tree; None if the tested tree is gone.
    changes: list[FileChange] | None
    redefined: bool  # whether the check's definition has changed since
    #: For a check with `inputs`: why the run does not count, apart from a change to those. Each
    #: starts with a verb, as "read data/rates.csv, which changed" does.
    read_causes: Sequence[str] = ()
    changed_inputs: Sequence[FileChange] = ()  # those of the changes that no read cause covers
    has_same_inputs: bool = False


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
    earlier = _EarlierRuns(repo, notes, verdict, recent)
    candidates = {
        name: receipts for name in _missing_checks(verdict) if (receipts := earlier.of_check(name))
    }
    lost = _lost_trees(repo, verdict, {r.tree or "" for rs in candidates.values() for r in rs})
    differing: dict[str, list[str]] = {}
    if trees := {r.tree or "" for rs in candidates.values() if len(rs) > 1 for r in rs}:
        differing = differing_paths(repo, trees - lost, verdict.tree)

    def distance(receipt: Receipt) -> tuple[float, bool]:
        check = checks.get(receipt.check)
        if receipt.tree not in differing:
            return float("inf"), True
        paths = differing[receipt.tree]
        if receipt not in verdict.out_of_scope.get(receipt.check, ()):
            paths = _among_inputs(check, paths)
        is_left_out = (
            receipt.dirty
            and worktree
            and verdict.commit
            and worktree.is_at(verdict.commit)
            and set(worktree.changed).issuperset(paths)
        )
        return 0 if is_left_out else len(paths), _is_redefined(check, receipt)

    closest = [min(receipts, key=distance) for receipts in candidates.values()]
    closest.sort(key=lambda receipt: receipt.tree or "")  # only the last diff is cached
    return {
        r.check: _compare(repo, verdict, checks.get(r.check), r, r.tree in lost) for r in closest
    }


def _lost_trees(repo: Repository, verdict: Verdict, tested: set[str]) -> set[str]:
    """Return the tested trees that a partial clone lacks, after fetching those of ancestors.

    Any other is probably a teammate's snapshot, for which the remote would be asked in vain.
    """
    if absent := absent_objects(repo, tested):
        of_ancestors = {commit.tree for commit in first_parents(repo, verdict.commit)}
        fetch_trees(repo, absent & of_ancestors)
        return absent - of_ancestors
    return absent


def _compare(
    repo: Repository, verdict: Verdict, check: Check | None, receipt: Receipt, is_lost: bool
) -> StaleReceipt:
    """Find the changes since a run that keep it from counting."""
    changes = None if is_lost else _diff(repo, receipt.tree, verdict.tree)
    is_redefined = _is_redefined(check, receipt)
    if not (check and check.is_narrowed):
        return StaleReceipt(receipt, changes, is_redefined, changed_inputs=changes or ())
    # Imported here, to spare a refusal where no check has `inputs`.
    from git_evidence.explain.changed_reads import changed_reads, scope_sentence

    inputs = set(check.among_inputs([change.path for change in changes or ()]))
    relevant = changed_inputs = [change for change in changes or () if change.path in inputs]
    left_out, reads = verdict.out_of_scope.get(check.name, {}), receipt.reads
    causes = []
    if failure := left_out.get(receipt):
        causes = [f"is not reused: the check failed on a tree that it covered ({failure.short_id})"]
    elif reads and reads.digest and changes and receipt.tree:
        others = [change for change in changes if change.path not in inputs]
        found = list(changed_reads(repo.objects, reads, receipt.tree, verdict.tree, others))
        causes = list(dict.fromkeys(read.sentence for read in found))
        relevant = [*changed_inputs, *(read.change for read in found)]
    elif reads and receipt in left_out:
        unknown = "read something outside them that has changed"
        causes = [unknown if reads.digest else scope_sentence(reads, check.isolate)]
        relevant = changes or []
    known = None if changes is None else relevant
    return StaleReceipt(receipt, known, is_redefined, causes, changed_inputs, receipt in left_out)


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
        never_ran = missing - self._ran_recently - _ran_on_same_inputs(verdict)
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


def _ran_on_same_inputs(verdict: Verdict) -> set[str | None]:
    return {
        name
        for name, records in verdict.out_of_scope.items()
        if any(isinstance(record, Receipt) and _is_informative(record) for record in records)
    }


def _is_informative(receipt: Receipt) -> bool:
    """Return whether the receipt tells how a check ended on a tree that someone worked on."""
    return receipt.is_finished and bool(receipt.tree) and not receipt.is_experiment


def _is_redefined(check: Check | None, receipt: Receipt) -> bool:
    return bool(check and check.definition != receipt.definition)


def _among_inputs(check: Check | None, paths: list[str]) -> list[str]:
    return check.among_inputs(paths) if check and check.is_narrowed else paths


class _EarlierRuns:
    """The runs on nearby trees. Each ancestor's notes are read once, and only if needed."""

    def __init__(
        self, repo: Repository, notes: Notes, verdict: Verdict, recent: Sequence[Receipt]
    ) -> None:
        self._verdict = verdict
        self._recent = _by_check(recent)
        self._notes = TolerantNotes(notes)
        self._unread = first_parents(repo, verdict.commit)
        self._ancestors: list[tuple[Commit, ReceiptsByCheck]] = []

    def of_check(self, name: str | None) -> list[Receipt]:
        """Return a check's passes, or else its failures: one for each tree, newest first.

        If it has passed on the same inputs, only those passes are returned.
        """
        left_out = (r for r in self._verdict.out_of_scope.get(name, ()) if isinstance(r, Receipt))
        on_subject = sorted(filter(_is_informative, left_out), key=lambda r: r.time, reverse=True)
        sources = [on_subject]
        if not passes_in(on_subject):
            sources += [self._recent.get(name, []), self._in_history(name)]
        if any(passes := list(map(passes_in, sources))):
            sources = passes
        by_tree: dict[str | None, Receipt] = {}
        for source in sources:
            for receipt in source[:MAX_COMPARED]:
                by_tree.setdefault(receipt.tree, receipt)
        return list(by_tree.values())

    def _in_history(self, name: str | None) -> list[Receipt]:
        """Return the check's receipts back to the nearest ancestor on whose tree it passed."""
        receipts: list[Receipt] = []
        for ancestor, by_check in self._each_ancestor():
            receipts += (found := by_check.get(name, []))
            if any(receipt.tree == ancestor.tree for receipt in passes_in(found)):
                break
        return receipts

    def _each_ancestor(self) -> Iterator[tuple[Commit, ReceiptsByCheck]]:
        yield from self._ancestors
        for commit in self._unread:
            receipts = self._notes.on(commit.id, commit.tree).receipts
            self._ancestors.append((commit, _by_check(reversed(receipts))))
            yield self._ancestors[-1]


def _by_check(receipts: Iterable[Receipt]) -> ReceiptsByCheck:
    return grouped(filter(_is_informative, receipts), lambda receipt: receipt.check)


def _diff(repo: Repository, tested: str | None, tree: str) -> list[FileChange] | None:
    try:
        return repo.diff(tested, tree) if tested else None
    except GitError:
        return None
