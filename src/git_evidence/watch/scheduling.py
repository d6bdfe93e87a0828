"""The rules for which checks `watch` starts next, and for when it ends a run."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from git_evidence.watch.backlog import Backlog, RunKey, WatchedCommit


class Batch(NamedTuple):
    """The checks of one commit that one worker runs."""

    watched: WatchedCommit
    names: Mapping[RunKey, str]  # by attempt
    known_commits: Collection[str]  # those in the backlog when it was chosen


def next_batch(backlog: Backlog, tried: Collection[RunKey]) -> Batch | None:
    """Return what the first commit with anything to run lacks, leaving out what was `tried`."""
    for watched in backlog.commits:
        lacking = (c for c in watched.checks if c.lacks_run and c.attempt not in tried)
        if names := {check.attempt: check.verdict.name or "" for check in lacking}:
            return Batch(watched, names, {each.commit.id for each in backlog.commits})
    return None


def reason_to_stop(batch: Batch, backlog: Backlog, tried: Collection[RunKey]) -> str | None:
    """Return why the batch's worker should end now, or None if it should go on.

    A run counts for a subject, not for a commit. So it outlives a new commit message, or a rebase
    that leaves its inputs alone.
    """
    running = {key for commit, key in backlog.running if commit == batch.watched.commit.id}
    chosen = {check.key for check in batch.watched.checks if check.attempt in batch.names}
    at_work_on = (running & batch.watched.keys) or chosen
    if not any(at_work_on & watched.keys for watched in backlog.commits):
        return "the gate will no longer judge it"
    first = batch_now.watched if (batch_now := next_batch(backlog, tried)) else None
    is_new_tip = first and first.branches and first.commit.id not in batch.known_commits
    if first and is_new_tip and not at_work_on & first.keys:
        return f"{first.commit.id[:7]} goes first"
    return None
