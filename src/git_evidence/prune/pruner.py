"""Drops old artifacts, and the unpublished records of trees that nothing reaches.

Each step leaves a whole store, so the next prune finishes what a killed one began.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from git_evidence.git.pending_objects import PendingObjects
from git_evidence.git.gc import remove_old_keep_files
from git_evidence.git.history import is_shallow
from git_evidence.git.objects import FILE, TREE
from git_evidence.git.outbox import worktrees_with_outbox
from git_evidence.git.reachable import refs_below, space_freed
from git_evidence.git.read_only_repository import is_read_only
from git_evidence.git.refs import drop_reflog, exclusive_lock, expire_reflog, replace_ref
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
from git_evidence.prune.in_use import InUse
from git_evidence.prune.line_index import Census
from git_evidence.prune.rules import LineSummary, SubjectsInUse
from git_evidence.prune.squash import shared_history, squashed
from git_evidence.store.artifacts import intact_blob
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.journal import journaled_receipts
from git_evidence.store.outbox_filing import file_outboxes, refuse_unfiled_outboxes
from git_evidence.store.overwritten import find_overwritten_records
from git_evidence.store.recent import unregister_local_records
from git_evidence.store.snapshots import kept_snapshots

TRIES = 20  # each one lost means that someone else filed a record
BARE = "others take their evidence from a bare repository"
SHALLOW = "a shallow clone cannot tell which trees its history holds"


class PruneRequest(NamedTuple):
    cutoff: float  # the last moment that counts as old
    unreadable: bool = False
    dry_run: bool = False


class Pruned(NamedTuple):
    records: frozenset[str] = frozenset()
    artifacts: frozenset[str] = frozenset()
    damaged: frozenset[str] = frozenset()  # among those
    snapshots: frozenset[str] = frozenset()
    unreadable: tuple[bytes, ...] = ()
    freed: int = 0  # bytes, once `git gc` has run
    keeps_records: str | None = None  # why none can go here
    shortens: bool = False  # the history of our refs


def prune(
    repo: Repository,
    request: PruneRequest,
    on_waiting: Callable[[], None],
    on_unreadable: Callable[[list[bytes]], None],
) -> Pruned:
    """`on_unreadable` gets those lines before they go."""
    if not request.dry_run:
        if is_read_only(repo):
            raise EvidenceError(
                "this repository is read-only here", Hint(evidence("prune", "--dry-run"))
            )
        file_outboxes(repo, worktrees_with_outbox(repo))
        remove_old_keep_files(repo)
    with exclusive_lock(repo, on_waiting):
        refuse_unfiled_outboxes(repo, worktrees_with_outbox(repo))
        pruner, told = _Pruner(repo, request), set[bytes]()
        for _ in range(TRIES):
            plan = pruner.plan()
            on_unreadable([line for line in plan.pruned.unreadable if line not in told])
            told.update(plan.pruned.unreadable)
            if request.dry_run or pruner.carry_out(plan):
                return pruner.with_earlier_tries(plan.pruned)
    raise EvidenceError("other commands keep changing the evidence", Hint(evidence("prune")))


class _Plan(NamedTuple):
    pruned: Pruned
    draft: PendingObjects
    tips: dict[str, str]
    moves: dict[str, str | None]  # in a safe order; None deletes
    going: list[LineSummary]


class _Pruner:
    def __init__(self, repo: Repository, request: PruneRequest) -> None:
        self._repo = repo
        self._request = request
        self._census = Census(repo.bulk_objects)
        self._is_bare = repo.flag("core.bare", False)
        self._keeps_records = BARE if self._is_bare else SHALLOW if is_shallow(repo) else None
        self._in_use = InUse(repo, narrows=not repo.is_partial)
        self._earlier = Pruned()

    def plan(self) -> _Plan:
        """Whatever is on its way is read where it comes from before where it goes."""
        repo, cutoff = self._repo, self._request.cutoff
        waiting = {
            r.id: rules.facts_of(r)._replace(time=math.inf) for r in journaled_receipts(repo)
        }
        tips = refs_below(repo, ARTIFACTS_REF) | refs_below(repo, NOTES_REF)
        tips = refs_below(repo, EVIDENCE_REFS) | tips
        self._refuse_overwritten()
        notes = [tips[NOTES_REF]] if NOTES_REF in tips else []
        lines = self._census.lines(notes) | waiting
        seen = list(_tracking(tips, NOTES_REF).values())
        shared = shared_history(repo, notes[0], seen) if notes else []
        published = self._census.lines({*seen, *(commit.id for commit in shared)})
        unreadable = self._unreadable(lines, published)
        lines = {name: facts for name, facts in lines.items() if name not in unreadable}

        draft = PendingObjects(repo, repo.bulk_objects)
        wanted = rules.named_since(lines.values(), cutoff)
        had, kept = self._artifacts(tips.get(ARTIFACTS_REF), wanted)
        records = self._records(lines, published, set(kept))
        needed = rules.trees_of(facts for name, facts in lines.items() if name not in records)
        snapshots = kept_snapshots(draft, tips.get(SNAPSHOTS_REF))

        # Artifacts go before the records that hold them back from publishing, snapshots after.
        moves = dict(self._artifact_moves(draft, tips, had, kept))
        if notes and not self._is_bare and (root := Fanout.load(draft, notes[0]).root):
            tree = self._census.without(draft, root, records | unreadable.keys())
            moves[NOTES_REF] = squashed(repo, draft, notes[0], tree, shared)
        if snapshots - needed:
            moves[SNAPSHOTS_REF] = Fanout(draft, None).write(
                {t: (TREE, t) for t in snapshots & needed}
            )
        moves = {ref: new for ref, new in moves.items() if new != tips[ref]}
        after = set(filter(None, (tips | moves).values()))
        pruned = Pruned(
            frozenset(records),
            frozenset(had - kept.keys()),
            frozenset((had & wanted) - kept.keys()),
            frozenset(snapshots - needed),
            tuple(sorted(unreadable.values())),
            space_freed(repo, draft, set(tips.values()), after),
            self._keeps_records,
            bool(moves),
        )
        return _Plan(pruned, draft, tips, moves, [lines[name] for name in records])

    def _unreadable(
        self, lines: dict[str, LineSummary], published: dict[str, LineSummary]
    ) -> dict[str, bytes]:
        if self._is_bare or not self._request.unreadable:
            return {}
        found = self._census.unreadable.items()
        return {name: line for name, line in found if name in lines and name not in published}

    def _records(
        self, lines: dict[str, LineSummary], published: dict[str, LineSummary], artifacts: set[str]
    ) -> set[str]:
        cutoff, staying = self._request.cutoff, set(published)
        if self._repo.is_partial:  # narrowing would fetch the files of its whole history
            staying.update(name for name, facts in lines.items() if facts.may_be_narrowed)
        if self._keeps_records or not rules.records_to_drop(
            lines, staying, SubjectsInUse(), cutoff, artifacts
        ):
            return set()
        return rules.records_to_drop(lines, staying, self._in_use.reach(), cutoff, artifacts)

    def _artifacts(self, tip: str | None, wanted: set[str]) -> tuple[set[str], FanoutChanges]:
        """All that are there, and those that stay."""
        stored = Fanout.load(self._repo.bulk_objects, tip)
        had = stored.all_keys()
        blobs = {digest: intact_blob(stored, digest) for digest in had & wanted}
        return had, {digest: (FILE, blob) for digest, blob in blobs.items() if blob}

    def _artifact_moves(
        self, draft: PendingObjects, tips: dict[str, str], had: set[str], kept: FanoutChanges
    ) -> Iterator[tuple[str, str | None]]:
        """A remote's artifacts as last seen are forgotten if they hold one that goes."""
        seen = []
        for ref, tip in _tracking(tips, ARTIFACTS_REF).items():
            theirs = Fanout.load(draft, tip)
            if all(d in kept and theirs.get(d) == [kept[d][1]] for d in theirs.all_keys()):
                seen.append(tip)
            else:
                yield ref, None
        if own := tips.get(ARTIFACTS_REF):
            is_whole = had == kept.keys()
            if is_whole and self._is_bare:
                return
            tree = Fanout.load(draft, own).root if is_whole else Fanout(draft, None).write(kept)
            shared = shared_history(self._repo, own, seen)
            assert tree
            bases = [commit for commit in shared if commit.id in seen]
            yield ARTIFACTS_REF, squashed(self._repo, draft, own, tree, bases)

    def carry_out(self, plan: _Plan) -> bool:
        """False if something has changed that the plan rests on."""
        repo = self._repo
        # Or, if we are killed, what was overwritten, merged back and now goes would look lost.
        self._forget_notes_log()
        with plan.draft.stored():
            for ref, new in plan.moves.items():
                if ref == NOTES_REF and self._has_come_into_use(plan.going):
                    return False
                if not replace_ref(repo, ref, new, plan.tips[ref]):
                    return False
                if ref == ARTIFACTS_REF:
                    self._earlier = self.with_earlier_tries(plan.pruned)
        for ref in (ARTIFACTS_REF, SNAPSHOTS_REF):
            expire_reflog(repo, ref)
        drop_reflog(repo, SNAPSHOTS_REF)
        self._forget_notes_log()
        unregister_local_records(repo, plan.pruned.records)
        return True

    def _forget_notes_log(self) -> None:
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

    def _has_come_into_use(self, going: list[LineSummary]) -> bool:
        records = [facts for facts in going if not facts.signs]
        return bool(records) and any(map(self._in_use.reach().holds, records))

    def with_earlier_tries(self, pruned: Pruned) -> Pruned:
        return pruned._replace(
            artifacts=pruned.artifacts | self._earlier.artifacts,
            damaged=pruned.damaged | self._earlier.damaged,
            freed=max(pruned.freed, self._earlier.freed),
        )


def _tracking(tips: dict[str, str], ref: str) -> dict[str, str]:
    name = f"/{ref.rpartition('/')[2]}"
    return {r: tip for r, tip in tips.items() if r.startswith(TRACKING_REFS) and r.endswith(name)}
