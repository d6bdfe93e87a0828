"""The verdict on each commit of a history, as `show` would give it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from git_evidence.explain.stale import StaleChecks, as_stale
from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.prefetch import prefetched
from git_evidence.gate.subjects import target_at
from git_evidence.git.history import MergeBaseCache, walk_commits
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import range_ends, revision_bounds
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.errors import EvidenceError, closest_match
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import MANY_CHECKS, join_truncated
from git_evidence.model.policy import checks_by_name
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.verdict import CheckState
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes

FIRST_BATCH, LARGEST_BATCH = 64, 1024  # commits; a pager's first screen should not wait for many


class CommitVerdict(NamedTuple):
    commit: Commit
    outcome: Verdict | EvidenceError  # an error if the commit's policy or note cannot be read

    @property
    def has_failed(self) -> bool:
        checks = self.outcome.checks if isinstance(self.outcome, Verdict) else []
        return any(check.state == CheckState.FAIL for check in checks)


class _ConsecutiveNotes(Notes):
    """Keeps the notes that it read last, since a commit shares most subjects with its parent."""

    def __init__(self, notes: Notes) -> None:
        self._objects, self.fanout = notes.fanout.objects, notes.fanout
        self._last: dict[str, list[bytes]] = {}

    def lines(self, *keys: str | None) -> list[bytes]:
        last, read = self._last, super().lines
        if len(keys) <= MANY_CHECKS:  # a few are quicker to read together
            return read(*keys)
        self._last = {key: last[key] if key in last else read(key) for key in filter(None, keys)}
        return [line for lines in self._last.values() for line in lines]


def judge_history(
    repo: Repository, revisions: Sequence[str], checks: Sequence[str] = ()
) -> Iterator[CommitVerdict]:
    """Yield the verdicts, newest first. As for `git log`, a revision includes its ancestors.

    With `checks`, each verdict is on those alone, and a commit that has none of them is left out.
    """
    if list(revisions) == ["HEAD"] and repo.head() is None:
        return iter(())
    tips, excluded = revision_bounds(repo, revisions)
    verdicts = _judge_commits(repo, tips, excluded, range_ends(repo, revisions[-1])[-1])
    return _only_checks(verdicts, checks) if checks else verdicts


def _judge_commits(
    repo: Repository, tips: list[str], excluded: list[str], tip_name: str
) -> Iterator[CommitVerdict]:
    """Judge each commit as a push of `tip_name`, which names the last tip, would."""
    notes, read_ahead = _ConsecutiveNotes(current_notes(repo)), repo.objects.read_ahead
    branch = fetched_default_branch(repo, tip_name)
    if branch.tip:
        branch = branch._replace(merge_base_cache=MergeBaseCache(repo, branch.tip.id, tips))
    ref_needs_witnesses = branch.requires_witnesses(repo.full_ref_name(tip_name))
    stale_checks = StaleChecks(repo, notes)
    commits, batch_size = prefetched(repo, walk_commits(repo, tips, excluded)), FIRST_BATCH
    while batch := list(islice(commits, batch_size)):
        batch_size = min(2 * batch_size, LARGEST_BATCH)
        read_ahead(commit.tree for commit in batch)
        notes.fanout.read_ahead((key for c in batch for key in (c.id, c.tree)), read_ahead)
        stale_checks.prefetch(batch)
        for commit in batch:
            try:
                target = target_at(repo, commit)
                gate = (branch.policy or target.policy).gate
                push_judges_it = commit.id == tips[-1] or gate.commits == "all"
                needs_witnesses = ref_needs_witnesses and push_judges_it
                verdict = judge(repo, notes, branch, target, needs_witnesses=needs_witnesses)
            except (PolicyError, ObjectTooLarge) as error:
                yield CommitVerdict(commit, error)
            else:
                yield CommitVerdict(commit, as_stale(verdict, stale_checks.stale_in(verdict)))


def _only_checks(history: Iterator[CommitVerdict], names: Sequence[str]) -> Iterator[CommitVerdict]:
    """Keep only the named checks and stanzas. At the end, raise for a name that no commit had."""
    seen_names: dict[str, None] = {}
    is_empty = True
    for commit, outcome in history:
        is_empty = False
        if isinstance(outcome, Verdict):
            by_name = checks_by_name(outcome.policy.checks)
            seen_names.update(dict.fromkeys(by_name))
            named = {check.name for name in names for check in by_name.get(name, ())}
            if not (checks := [check for check in outcome.checks if check.name in named]):
                continue
            outcome = outcome._replace(checks=checks)
        yield CommitVerdict(commit, outcome)
    for name in (name for name in names if not is_empty and name not in seen_names):
        problem = f"none of these commits has a check '{name}'"
        if not seen_names:
            raise EvidenceError(f"{problem}, or any other", Hint(evidence("log")))
        hint = Hint(advice=f"did you mean '{closest_match(name, seen_names)}'?")
        raise EvidenceError(f"{problem}; they have {join_truncated(list(seen_names))}", hint)
