"""The verdict on each commit of a history, as `show` would give it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from git_evidence.explain.stale import StaleChecks, as_stale
from git_evidence.explain.status import judge_as_known
from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import policy_of
from git_evidence.git.history import MergeBaseCache, walk_commits
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import range_ends, revision_bounds
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.store.pending import current_notes

FIRST_BATCH, LARGEST_BATCH = 64, 1024  # commits; a pager's first screen should not wait for many


class CommitVerdict(NamedTuple):
    commit: Commit
    outcome: Verdict | EvidenceError  # an error if the commit's policy or note cannot be read

    @property
    def has_failed(self) -> bool:
        checks = self.outcome.checks if isinstance(self.outcome, Verdict) else []
        return any(check.state == "fail" for check in checks)


def judge_history(
    repo: Repository, revisions: Sequence[str], checks: Sequence[str] = ()
) -> Iterator[CommitVerdict]:
    """Newest first. As for `git log`, a revision stands for all that leads up to it.

    With `checks`, each verdict is on those alone, and a commit that has none of them is left out.
    """
    if list(revisions) == ["HEAD"] and repo.head() is None:
        return iter(())
    judged = _judge(repo, *revision_bounds(repo, revisions), range_ends(repo, revisions[-1])[-1])
    return _only(judged, checks) if checks else judged


def _judge(
    repo: Repository, tips: list[str], without: list[str], named: str
) -> Iterator[CommitVerdict]:
    notes, announce = current_notes(repo), repo.objects.read_ahead
    authority = DefaultBranch.as_fetched(repo, notes)
    if authority.tip:
        authority.forks = MergeBaseCache(repo, authority.tip.id, tips)
    nearby, commits, size = StaleChecks(repo, notes), walk_commits(repo, tips, without), FIRST_BATCH
    while batch := list(islice(commits, size)):
        size = min(2 * size, LARGEST_BATCH)
        announce(commit.tree for commit in batch)
        notes.fanout.read_ahead((key for c in batch for key in (c.id, c.tree)), announce)
        nearby.expect(batch)
        for commit in batch:
            try:
                own = policy_of(repo, commit.tree) or Policy()
                name = named if commit.id == tips[-1] else None
                verdict = judge_as_known(repo, notes, authority, commit, commit.tree, own, name)
            except (PolicyError, ObjectTooLarge) as error:
                yield CommitVerdict(commit, error)
            else:
                yield CommitVerdict(commit, as_stale(verdict, nearby.stale_in(verdict)))


def _only(judged: Iterator[CommitVerdict], names: Sequence[str]) -> Iterator[CommitVerdict]:
    known: dict[str, None] = {}
    one = None
    for one in judged:
        if isinstance(verdict := one.outcome, Verdict):
            known.update((check.name, None) for check in verdict.checks if check.name)
            if not (checks := [check for check in verdict.checks if check.name in names]):
                continue
            one = one._replace(outcome=verdict._replace(checks=checks))
        yield one
    for name in (name for name in names if one and name not in known):
        lacks = f"none of these commits has a check '{name}'"
        if not known:
            raise EvidenceError(f"{lacks}, or any other", "git evidence log")
        fix = f"did you mean '{closest_match(name, known)}'?"
        raise EvidenceError(f"{lacks}; they have {join_truncated(list(known))}", fix)
