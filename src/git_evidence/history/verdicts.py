"""The verdict on each commit of a history, as `show` would give it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from git_evidence.explain.stale import Nearby, as_stale
from git_evidence.explain.status import judge_as_known
from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import Authority
from git_evidence.gate.policies import policy_of
from git_evidence.git.history import Forks, walk
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import bounds_of, ends_of
from git_evidence.git.size_limit import TooLarge
from git_evidence.model.errors import EvidenceError, nearest
from git_evidence.model.phrases import some
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.store.pending import current_notes

FIRST_BATCH, LARGEST_BATCH = 64, 1024  # commits; a pager's first screen should not wait for many


class Judged(NamedTuple):
    commit: Commit
    outcome: Verdict | EvidenceError  # an error if the commit's policy or note cannot be read

    @property
    def has_failed(self) -> bool:
        checks = self.outcome.checks if isinstance(self.outcome, Verdict) else []
        return any(check.state == "fail" for check in checks)


def judge_history(
    repo: Repository, revisions: Sequence[str], checks: Sequence[str] = ()
) -> Iterator[Judged]:
    """Newest first. As for `git log`, a revision stands for all that leads up to it.

    With `checks`, each verdict is on those alone, and a commit that has none of them is left out.
    """
    if list(revisions) == ["HEAD"] and repo.head() is None:
        return iter(())
    judged = _judge(repo, *bounds_of(repo, revisions), ends_of(repo, revisions[-1])[-1])
    return _only(judged, checks) if checks else judged


def _judge(repo: Repository, tips: list[str], without: list[str], named: str) -> Iterator[Judged]:
    notes, announce = current_notes(repo), repo.objects.read_ahead
    authority = Authority.as_fetched(repo, notes)
    if authority.tip:
        authority.forks = Forks(repo, authority.tip.id, tips)
    nearby, commits, size = Nearby(repo, notes), walk(repo, tips, without), FIRST_BATCH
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
            except (PolicyError, TooLarge) as error:
                yield Judged(commit, error)
            else:
                yield Judged(commit, as_stale(verdict, nearby.stale_in(verdict)))


def _only(judged: Iterator[Judged], names: Sequence[str]) -> Iterator[Judged]:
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
        fix = f"did you mean '{nearest(name, known)}'?"
        raise EvidenceError(f"{lacks}; they have {some(list(known))}", fix)
