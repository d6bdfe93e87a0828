"""Drops old artifacts, and the unpublished records of trees that nothing reaches.

Each step leaves a consistent store, so the next prune finishes what a killed one began.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from git_evidence.git.gc import remove_old_keep_files
from git_evidence.git.history import is_shallow
from git_evidence.git.objects import FILE, TREE
from git_evidence.git.outbox import worktrees_with_outbox
from git_evidence.git.pending_objects import PendingObjects
from git_evidence.git.reachable import space_freed
from git_evidence.git.read_only_repository import is_read_only
from git_evidence.git.refs import (
    drop_reflog,
    exclusive_lock,
    expire_reflog,
    refs_below,
    replace_ref,
)
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.refs import (
    ARTIFACTS_REF,
    EVIDENCE_REFS,
    NOTES_REF,
    SNAPSHOTS_REF,
    TRACKING_REFS,
)
from git_evidence.prune import rules
from git_evidence.prune.in_use import UsageScanner
from git_evidence.prune.line_index import LineIndex
from git_evidence.prune.rules import LineSummary, SubjectsInUse
from git_evidence.prune.squash import shared_history, squash
from git_evidence.store.artifacts import intact_blob
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.journal import journaled_receipts
from git_evidence.store.local_records import unregister_local_records
from git_evidence.store.outbox_filing import file_outboxes, refuse_unfiled_outboxes
from git_evidence.store.overwritten import find_overwritten_records
from git_evidence.store.snapshots import kept_snapshots

MAX_TRIES = 20  # a try fails only if another command filed a record meanwhile
BARE = "others take their evidence from a bare repository"
SHALLOW = "a shallow clone cannot tell which trees its history holds"


class PruneRequest(NamedTuple):
    cutoff: float  # the latest time that counts as old
    unreadable: bool = False
    dry_run: bool = False


class PruneResult(NamedTuple):
    records: frozenset[str] = frozenset()
    artifacts: frozenset[str] = frozenset()
    damaged: frozenset[str] = frozenset()  # a subset of `artifacts`
    snapshots: frozenset[str] = frozenset()
    unreadable: tuple[bytes, ...] = ()
    freed_bytes: int = 0  # once `git gc` has run
    keeps_records_because: str | None = None  # set if no record may be dropped here
    shortens_history: bool = False  # of our refs


def prune(
    repo: Repository,
    request: PruneRequest,
    on_waiting: Callable[[], None],
    on_unreadable: Callable[[list[bytes]], None],
) -> PruneResult:
    """Plan what to drop and apply the plan, starting again if the evidence changes meanwhile.

    `on_waiting` is called if another command holds the lock. `on_unreadable` gets the unreadable
    lines before they are dropped.
    """
    if not request.dry_run:
        if is_read_only(repo):
            hint = Hint(evidence("prune", "--dry-run"))
            raise EvidenceError("this repository is read-only here", hint)
        file_outboxes(repo, worktrees_with_outbox(repo))
        remove_old_keep_files(repo)
    with exclusive_lock(repo, on_waiting):
        refuse_unfiled_outboxes(repo, worktrees_with_outbox(repo))
        pruner, reported = _Pruner(repo, request), set[bytes]()
        for _ in range(MAX_TRIES):
            plan = pruner.plan()
            on_unreadable([line for line in plan.result.unreadable if line not in reported])
            reported.update(plan.result.unreadable)
            if request.dry_run or pruner.apply(plan):
                return pruner.including_earlier_tries(plan.result)
    raise EvidenceError("other commands keep changing the evidence", Hint(evidence("prune")))


class _Plan(NamedTuple):
    result: PruneResult
    draft: PendingObjects
    tips: dict[str, str]  # as they were when the plan was made
    moves: dict[str, str | None]  # new tips, in a safe order; None deletes the ref
    dropped_lines: list[LineSummary]


class _Pruner:
    def __init__(self, repo: Repository, request: PruneRequest) -> None:
        self._repo = repo
        self._request = request
        self._index = LineIndex(repo.objects)
        self._is_bare = repo.flag("core.bare", False)
        self._keeps_records_because = _reason_to_keep_records(repo)
        self._scanner = UsageScanner(repo, find_narrowed=not repo.is_partial)
        self._earlier_result = PruneResult()

    def plan(self) -> _Plan:
        """Decide what to drop, and prepare the new tips without storing anything.

        Evidence that is being moved is read at its source before its destination, such as the
        journal before the notes, so that none is missed.
        """
        repo, cutoff = self._repo, self._request.cutoff
        journaled = {
            receipt.id: rules.summarize_record(receipt)._replace(time=math.inf)
            for receipt in journaled_receipts(repo)
        }
        tips = refs_below(repo, ARTIFACTS_REF) | refs_below(repo, NOTES_REF)
        tips = refs_below(repo, EVIDENCE_REFS) | tips
        self._refuse_overwritten()
        notes = [tips[NOTES_REF]] if NOTES_REF in tips else []
        lines = self._index.summaries(notes) | journaled
        remote_tips = list(_tracking_tips(tips, NOTES_REF).values())
        shared = shared_history(repo, notes[0], remote_tips) if notes else []
        published = self._index.summaries({*remote_tips, *(commit.id for commit in shared)})
        unreadable = self._unreadable_to_drop(lines, published)
        for line_id in unreadable:
            del lines[line_id]

        draft = PendingObjects(repo)
        wanted = rules.artifacts_named_since(lines.values(), cutoff)
        present, kept = self._read_artifacts(tips.get(ARTIFACTS_REF), wanted)
        records = self._records_to_drop(lines, published, set(kept))
        needed = rules.snapshots_needed_by(
            summary for line_id, summary in lines.items() if line_id not in records
        )
        snapshots = kept_snapshots(draft, tips.get(SNAPSHOTS_REF))

        # Drop artifacts before the records that keep them from being published, snapshots after.
        moves = dict(self._artifact_moves(draft, tips, present, kept))
        if notes and not self._is_bare and (root := Fanout.load(draft, notes[0]).root):
            tree = self._index.write_without(draft, root, records | unreadable.keys())
            moves[NOTES_REF] = squash(repo, draft, notes[0], tree, shared)
        if snapshots - needed:
            moves[SNAPSHOTS_REF] = Fanout(draft, None).write(
                {tree_id: (TREE, tree_id) for tree_id in snapshots & needed}
            )
        moves = {ref: new for ref, new in moves.items() if new != tips[ref]}
        after = set(filter(None, (tips | moves).values()))
        result = PruneResult(
            records=frozenset(records),
            artifacts=frozenset(present - kept.keys()),
            damaged=frozenset((present & wanted) - kept.keys()),
            snapshots=frozenset(snapshots - needed),
            unreadable=tuple(sorted(unreadable.values())),
            freed_bytes=space_freed(repo, draft, set(tips.values()), after),
            keeps_records_because=self._keeps_records_because,
            shortens_history=bool(moves),
        )
        return _Plan(result, draft, tips, moves, [lines[line_id] for line_id in records])

    def _unreadable_to_drop(
        self, lines: dict[str, LineSummary], published: dict[str, LineSummary]
    ) -> dict[str, bytes]:
        if self._is_bare or not self._request.unreadable:
            return {}
        unpublished = lines.keys() - published.keys()
        unreadable = self._index.unreadable
        return {line_id: unreadable[line_id] for line_id in unreadable.keys() & unpublished}

    def _records_to_drop(
        self, lines: dict[str, LineSummary], published: dict[str, LineSummary], artifacts: set[str]
    ) -> set[str]:
        cutoff, protected = self._request.cutoff, set(published)
        if self._repo.is_partial:  # narrowing would fetch the files of its whole history
            protected.update(line_id for line_id in lines if lines[line_id].may_be_narrowed)
        if self._keeps_records_because:
            return set()
        # Scanning the history is slow, so first see whether anything could be dropped at all.
        if not rules.records_to_drop(lines, protected, SubjectsInUse(), cutoff, artifacts):
            return set()
        dropped = rules.records_to_drop(lines, protected, self._scanner.scan(), cutoff, artifacts)
        if not any(lines[line_id].is_reply for line_id in dropped):
            return dropped
        self._scanner.add_claims_on_the_way()
        return rules.records_to_drop(lines, protected, self._scanner.scan(), cutoff, artifacts)

    def _read_artifacts(self, tip: str | None, wanted: set[str]) -> tuple[set[str], FanoutChanges]:
        """Return the hashes of all stored artifacts, and the entries of the wanted, intact ones."""
        stored = Fanout.load(self._repo.objects, tip)
        present = stored.all_keys()
        blobs = {digest: intact_blob(stored, digest) for digest in present & wanted}
        return present, {digest: (FILE, blob) for digest, blob in blobs.items() if blob}

    def _artifact_moves(
        self, draft: PendingObjects, tips: dict[str, str], present: set[str], kept: FanoutChanges
    ) -> Iterator[tuple[str, str | None]]:
        """Yield the new tips of the artifacts' ref and of its tracking refs.

        A tracking ref is deleted if it holds an artifact that is dropped.
        """
        remote_tips = []
        for ref, tip in _tracking_tips(tips, ARTIFACTS_REF).items():
            remote = Fanout.load(draft, tip)
            if all(key in kept and remote.get(key) == [kept[key][1]] for key in remote.all_keys()):
                remote_tips.append(tip)
            else:
                yield ref, None
        if local_tip := tips.get(ARTIFACTS_REF):
            keeps_all = present == kept.keys()
            if keeps_all and self._is_bare:
                return
            if keeps_all:
                tree = Fanout.load(draft, local_tip).root
            else:
                tree = Fanout(draft, None).write(kept)
            shared = shared_history(self._repo, local_tip, remote_tips)
            assert tree
            bases = [commit for commit in shared if commit.id in remote_tips]
            yield ARTIFACTS_REF, squash(self._repo, draft, local_tip, tree, bases)

    def apply(self, plan: _Plan) -> bool:
        """Move the refs, and return False if something that the plan relied on has changed."""
        repo = self._repo
        # Expire the reflog first. Otherwise, if we are killed, a record that was overwritten,
        # merged back and now dropped would look lost.
        self._expire_notes_reflog()
        with plan.draft.stored():
            for ref, new in plan.moves.items():
                if ref == NOTES_REF and self._has_come_into_use(plan.dropped_lines):
                    return False
                if not replace_ref(repo, ref, new, plan.tips[ref]):
                    return False
                if ref == ARTIFACTS_REF:
                    self._earlier_result = self.including_earlier_tries(plan.result)
        for ref in (ARTIFACTS_REF, SNAPSHOTS_REF):
            expire_reflog(repo, ref)
        drop_reflog(repo, SNAPSHOTS_REF)
        self._expire_notes_reflog()
        unregister_local_records(repo, plan.result.records)
        return True

    def _expire_notes_reflog(self) -> None:
        if not self._is_bare:
            self._refuse_overwritten()
            expire_reflog(self._repo, NOTES_REF)

    def _refuse_overwritten(self) -> None:
        if find_overwritten_records(self._repo):
            raise EvidenceError(
                "a fetch or another program took records out of the notes,"
                " and pruning would lose them for good",
                Hint(evidence("doctor", "--recover")),
            )

    def _has_come_into_use(self, dropped_lines: list[LineSummary]) -> bool:
        records = [summary for summary in dropped_lines if not summary.signs]
        return bool(records) and any(map(self._scanner.scan().covers, records))

    def including_earlier_tries(self, result: PruneResult) -> PruneResult:
        """Add the artifacts that earlier tries dropped before they failed."""
        return result._replace(
            artifacts=result.artifacts | self._earlier_result.artifacts,
            damaged=result.damaged | self._earlier_result.damaged,
            freed_bytes=max(result.freed_bytes, self._earlier_result.freed_bytes),
        )


def _reason_to_keep_records(repo: Repository) -> str | None:
    if repo.flag("core.bare", False):
        return BARE
    return SHALLOW if is_shallow(repo) else None


def _tracking_tips(tips: dict[str, str], ref: str) -> dict[str, str]:
    """Return the tips of the refs that track `ref` on each remote."""
    suffix = f"/{ref.rpartition('/')[2]}"
    return {
        name: tip
        for name, tip in tips.items()
        if name.startswith(TRACKING_REFS) and name.endswith(suffix)
    }
