"""Decides what `prune` may drop. Whatever is in doubt is kept."""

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
from git_evidence.prune.age import parse_record_time

KINDS_ABOUT_A_TREE = (Receipt, Waiver, Reply, Freeze, Trial)
SUMMARIZED_KINDS = (*KINDS_ABOUT_A_TREE, Approval, Signature)
HASH = re.compile(rb"[0-9a-f]{64}|[0-9a-f]{40}")


class LineSummary(NamedTuple):
    """The few fields of a line that pruning depends on, since all lines are in memory at once."""

    subject: str | None = None  # None unless the line is known to be about this tree alone
    tree: str | None = None
    commit: str = ""
    time: float = math.inf
    artifacts: tuple[str, ...] = ()  # their hashes
    secret_artifacts: tuple[str, ...] = ()  # those that this line keeps from being published
    needs: tuple[str, ...] = ()  # the ids of other records
    signs: str | None = None
    may_be_narrowed: bool = False
    keeps_subject: str = ""  # this subject's records stay as long as the line does
    is_reply: bool = False


class SubjectsInUse(NamedTuple):
    """The subjects that may still need a verdict, and the commits for which they are unknown."""

    subjects: Set[str] = frozenset()
    #: Commits whose narrowed subjects are not known.
    unnarrowed_commits: Set[str] = frozenset()
    #: The HEADs of worktrees whose snapshot is not known; "" for one with no commit.
    unknown_worktree_heads: Set[str] = frozenset()

    def covers(self, summary: LineSummary) -> bool:
        """Return whether the line is, or may be, about a subject in use."""
        return (
            summary.subject in self.subjects
            or summary.tree in self.subjects
            or summary.commit in self.unknown_worktree_heads
            or (summary.may_be_narrowed and summary.commit in self.unnarrowed_commits)
        )


def summarize_record(record: Record) -> LineSummary:
    if not isinstance(record, SUMMARIZED_KINDS):
        return summarize_unknown_line(record.line)._replace(keeps_subject=record.subject)
    is_about_a_tree = isinstance(record, KINDS_ABOUT_A_TREE) and is_object_id(record.subject)
    finished_at = record.finished_at if isinstance(record, Receipt) else None
    return LineSummary(
        subject=record.subject if is_about_a_tree else None,
        tree=record.tree,
        commit=record.commit or "",
        time=max(map(parse_record_time, (record.time, finished_at or record.time))),
        artifacts=tuple(record.artifact_hashes),
        secret_artifacts=tuple(
            artifact.sha256 for artifact in record.artifacts.values() if artifact.secret
        ),
        needs=tuple(filter(None, _referenced_ids(record))),
        signs=record.signs,
        is_reply=isinstance(record, Reply),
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


def summarize_unknown_line(line: bytes) -> LineSummary:
    """Summarize a line that may come from a later release.

    Any hash in it is assumed to name an artifact, a snapshot or a record.
    """
    hashes = tuple({match.decode() for match in HASH.findall(line)})
    return LineSummary(artifacts=hashes, needs=hashes)


def artifacts_named_since(lines: Iterable[LineSummary], cutoff: float) -> set[str]:
    """Return the artifacts to keep. An artifact is as old as the newest record that names it."""
    return {digest for summary in lines if summary.time > cutoff for digest in summary.artifacts}


def snapshots_needed_by(lines: Iterable[LineSummary]) -> set[str]:
    """Return every id that these lines may use as the id of a snapshot."""
    return {tree for summary in lines for tree in (summary.tree, *summary.artifacts) if tree}


def records_to_drop(
    lines: Mapping[str, LineSummary],
    published: Collection[str],
    in_use: SubjectsInUse,
    cutoff: float,
    kept_artifacts: Set[str] = frozenset(),
) -> set[str]:
    """Return the ids of the records to drop.

    A subject's records and their signatures stay or go together. Otherwise a pass might outlive a
    failure. A kept record also keeps the records that it refers to.
    """
    subject_of = {line_id: _grouping_subject(lines, summary) for line_id, summary in lines.items()}
    droppable: dict[str | None, list[str]] = {}
    for line_id, subject in subject_of.items():
        droppable.setdefault(subject, []).append(line_id)

    def kept_subjects() -> Iterator[str | None]:
        yield None  # lines with no known subject always stay
        for line_id, summary in lines.items():
            is_in_use = not summary.signs and in_use.covers(summary)
            withholds_artifact = not kept_artifacts.isdisjoint(summary.secret_artifacts)
            if summary.time > cutoff or line_id in published or is_in_use or withholds_artifact:
                yield subject_of[line_id]
            yield summary.keeps_subject

    kept = list(set(kept_subjects()))
    while kept:
        for line_id in droppable.pop(kept.pop(), ()):
            kept += (subject_of[needed] for needed in lines[line_id].needs if needed in lines)
    return {line_id for line_ids in droppable.values() for line_id in line_ids}


def _grouping_subject(lines: Mapping[str, LineSummary], summary: LineSummary) -> str | None:
    """Return the subject that a line stays or goes with.

    A signature's own subject is not signed, so it takes that of the signed record.
    """
    return lines.get(summary.signs, LineSummary()).subject if summary.signs else summary.subject
