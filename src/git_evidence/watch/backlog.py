"""Finds the unpushed commits that the gate will judge, and the checks that each still lacks."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from git_evidence.explain.runnable import runnable_checks
from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.push import DestinationHead, Push, PushedCommit
from git_evidence.git.branches import unpushed_branches
from git_evidence.git.objects import Commit
from git_evidence.git.remote import default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.refs import RefUpdate
from git_evidence.model.verdict import PASSING, CheckState, CheckVerdict, failures_in
from git_evidence.store.journal import journaled_receipts
from git_evidence.store.pending import current_notes

RunKey = tuple[str, str]  # a subject, or a whole tree, and a definition


class WatchedCheck(NamedTuple):
    key: RunKey  # with its subject: a run on any tree that has that may count
    attempt: RunKey  # with its tree: a run on another may read a file that differs
    verdict: CheckVerdict
    lacks_run: bool  # the gate refuses it, a pass from here would help, and nothing has failed
    has_set_aside_failure: bool


class WatchedCommit(NamedTuple):
    commit: Commit
    branches: Sequence[str]  # those of which it is the tip
    checks: Sequence[WatchedCheck]
    problem: EvidenceError | None = None  # why its policy cannot be used

    @property
    def keys(self) -> set[RunKey]:
        return {check.key for check in self.checks}


class Backlog(NamedTuple):
    commits: Sequence[WatchedCommit] = ()  # the tips first
    running: Collection[tuple[str | None, RunKey]] = ()  # by any command, each with its commit

    @property
    def lacking(self) -> set[RunKey]:
        return {c.attempt for watched in self.commits for c in watched.checks if c.lacks_run}


class FetchedDestination(NamedTuple):
    """The remote as it was last fetched. Unlike the hook, `watch` never asks it anything."""

    repo: Repository
    head: DestinationHead

    def default_branch_contains(self, commit: Commit) -> bool:
        return bool(self.head.tip and self.repo.is_ancestor(commit.id, self.head.tip.id))


def find_backlog(repo: Repository) -> Backlog:
    """Judge a push of every unpushed branch."""
    # The journals are read first, so that a run which ends meanwhile is in one of the two.
    journaled = list(journaled_receipts(repo))
    notes = current_notes(repo)
    running = {(r.commit, (r.subject, r.definition)) for r in journaled}

    branches = unpushed_branches(repo, default_push_remote(repo))
    updates = [RefUpdate(b.name, b.tip, b.ref, b.pushed_tip) for b in branches]
    default_branch = fetched_default_branch(repo)
    head = DestinationHead(tuple(default_branch.refs), default_branch.tip)
    push = Push(repo, notes, FetchedDestination(repo, head), updates)

    by_commit: dict[str, list[PushedCommit]] = {}
    for judged in sorted(push.judged, key=lambda judged: not _is_tip(judged)):
        by_commit.setdefault(judged.commit.id, []).append(judged)
    return Backlog([_watched_commit(repo, each) for each in by_commit.values()], running)


def _is_tip(judged: PushedCommit) -> bool:
    return judged.commit.id == judged.update.new


def _watched_commit(repo: Repository, judged: Sequence[PushedCommit]) -> WatchedCommit:
    """Combine a commit's verdicts. It has one for each branch, and some branches ask for more."""
    strictest = next((each for each in judged if not each.admitted), judged[0])
    commit, outcome = strictest.commit, strictest.outcome
    branches = [each.update.source for each in judged if _is_tip(each)]
    if not isinstance(outcome, Verdict):
        return WatchedCommit(commit, branches, [], outcome)
    return WatchedCommit(commit, branches, list(_watched_checks(repo, outcome)))


def _watched_checks(repo: Repository, verdict: Verdict) -> Iterator[WatchedCheck]:
    runnable = runnable_checks(repo, verdict)
    failed = {judged.name for judged in verdict.checks if _has_failed(verdict, judged)}
    for check, judged in zip(verdict.policy.checks, verdict.checks, strict=False):
        subject = verdict.subject_of(check.name)
        lacks_run = check in runnable and failed.isdisjoint(c.name for c in (check, *check.needed))
        is_set_aside = check.name in failed and judged.state == CheckState.MISSING
        key, attempt = (subject, check.definition), (verdict.tree, check.definition)
        yield WatchedCheck(key, attempt, judged, lacks_run, is_set_aside)


def _has_failed(verdict: Verdict, judged: CheckVerdict) -> bool:
    """Return whether a run failed, even one that was set aside, and none has made up for that."""
    if judged.record and judged.state in (*PASSING, CheckState.MISSING):  # the record is a pass
        return judged.state == CheckState.FLAKY and judged.refuses
    return any(
        each not in judged.untrusted for each in failures_in(verdict.all_receipts_of(judged))
    )
