"""What `prune` may drop. Where it cannot tell, it keeps."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import NamedTuple

from git_evidence.model.records import (
    Approval,
    Freeze,
    Receipt,
    Record,
    Reply,
    Signature,
    Trial,
    Waiver,
    is_object_id,
)
from git_evidence.prune.age import moment_of

ABOUT_A_TREE = (Receipt, Waiver, Reply, Freeze, Trial)
UNDERSTOOD = (*ABOUT_A_TREE, Approval, Signature)
HASH = re.compile(rb"[0-9a-f]{64}|[0-9a-f]{40}")


class LineSummary(NamedTuple):
    """The little of a line that decides, since all lines are in memory at once."""

    subject: str | None = None  # None unless it is known to be about just that tree
    tree: str | None = None
    commit: str = ""
    time: float = math.inf
    artifacts: tuple[str, ...] = ()
    secret_artifacts: tuple[str, ...] = ()  # the artifacts that it holds back from publishing
    needs: tuple[str, ...] = ()  # the ids of other records
    signs: str | None = None
    may_be_narrowed: bool = False
    beside: str = ""  # a subject whose records must stay as long as this line does


class SubjectsInUse(NamedTuple):
    """What is in use."""

    subjects: Set[str] = frozenset()
    #: Commits whose narrowed subjects are not known.
    unnarrowed: Set[str] = frozenset()
    #: The HEADs of worktrees whose snapshot is not known; empty text for one with no commit.
    unseen: Set[str] = frozenset()

    def holds(self, facts: LineSummary) -> bool:
        return (
            facts.subject in self.subjects
            or facts.tree in self.subjects
            or facts.commit in self.unseen
            or (facts.may_be_narrowed and facts.commit in self.unnarrowed)
        )


def facts_of(record: Record) -> LineSummary:
    if not isinstance(record, UNDERSTOOD):
        return facts_of_unknown(record.line)._replace(beside=record.subject)
    is_about_a_tree = isinstance(record, ABOUT_A_TREE) and is_object_id(record.subject)
    finished_at = record.finished_at if isinstance(record, Receipt) else None
    return LineSummary(
        subject=record.subject if is_about_a_tree else None,
        tree=record.tree,
        commit=record.commit or "",
        time=max(map(moment_of, (record.time, finished_at or record.time))),
        artifacts=tuple(record.artifact_hashes),
        secret_artifacts=tuple(
            artifact.sha256 for artifact in record.artifacts.values() if artifact.secret
        ),
        needs=tuple(filter(None, _referenced_ids(record))),
        signs=record.signs,
        may_be_narrowed=isinstance(record, Waiver) or record.subject != record.tree,
    )


def _referenced_ids(record: Record) -> list[str | None]:
    if isinstance(record, Receipt):
        return [record.replays]
    if isinstance(record, Freeze):
        return [record.receipt]
    if isinstance(record, Trial):
        return [record.freeze, *record.runs]
    return []


def facts_of_unknown(line: bytes) -> LineSummary:
    """It may be a later release's, so any hash in it may be an artifact, a snapshot or a record."""
    hashes = tuple({found.decode() for found in HASH.findall(line)})
    return LineSummary(artifacts=hashes, needs=hashes)


def named_since(lines: Iterable[LineSummary], cutoff: float) -> set[str]:
    """The artifacts that stay: each is as old as the newest record that names it."""
    return {digest for facts in lines if facts.time > cutoff for digest in facts.artifacts}


def trees_of(lines: Iterable[LineSummary]) -> set[str]:
    """The snapshots that these lines keep."""
    return {tree for facts in lines for tree in (facts.tree, *facts.artifacts) if tree}


def records_to_drop(
    lines: Mapping[str, LineSummary],
    published: Collection[str],
    reach: SubjectsInUse,
    cutoff: float,
    artifacts: Set[str] = frozenset(),
) -> set[str]:
    """The ids of the records that go, where `artifacts` stay.

    A subject's records and their signatures go together, or a pass might outlive a failure.
    """
    subject_of = {name: _subject(lines, facts) for name, facts in lines.items()}
    going: dict[str | None, list[str]] = {}
    for name, subject in subject_of.items():
        going.setdefault(subject, []).append(name)

    def anchors() -> Iterator[str | None]:
        yield None
        for name, facts in lines.items():
            is_in_use = not facts.signs and reach.holds(facts)
            is_a_mark = not artifacts.isdisjoint(facts.secret_artifacts)
            if facts.time > cutoff or name in published or is_in_use or is_a_mark:
                yield subject_of[name]
            yield facts.beside

    staying = list(set(anchors()))
    while staying:
        for name in going.pop(staying.pop(), ()):
            staying += (subject_of[other] for other in lines[name].needs if other in lines)
    return {name for names in going.values() for name in names}


def _subject(lines: Mapping[str, LineSummary], facts: LineSummary) -> str | None:
    """A signature's own is not signed, so it has that of its record."""
    return lines.get(facts.signs, LineSummary()).subject if facts.signs else facts.subject
