"""The verdict on each commit of a history, as `show` would give it, or only its evidence."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from git_evidence.explain.stale import StaleChecks, as_stale
from git_evidence.gate.decision import TreeEvidence, Verdict, gather_evidence, judge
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
from git_evidence.model.policy import Policy, checks_by_name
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


class _History:
    """The commits that some revisions name. As for `git log`, a revision includes its ancestors."""

    def __init__(self, repo: Repository, revisions: Sequence[str]) -> None:
        self._repo = repo
        self.tips, self._excluded = revision_bounds(repo, revisions)
        self.tip_name = range_ends(repo, revisions[-1])[-1]  # names the last tip
        self.notes = _ConsecutiveNotes(current_notes(repo))
        self.default_branch = fetched_default_branch(repo, self.tip_name)

    def batches(self) -> Iterator[list[Commit]]:
        """Yield the commits, newest first, with their trees and notes read ahead."""
        commits = prefetched(self._repo, walk_commits(self._repo, self.tips, self._excluded))
        batch_size, read_ahead = FIRST_BATCH, self._repo.objects.read_ahead
        while batch := list(islice(commits, batch_size)):
            batch_size = min(2 * batch_size, LARGEST_BATCH)
            read_ahead(commit.tree for commit in batch)
            self.notes.fanout.read_ahead((key for c in batch for key in (c.id, c.tree)), read_ahead)
            yield batch


class _CheckSelection:
    """The checks and stanzas that were asked for, and the names that the commits have had."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._seen_names: dict[str, None] = {}

    def in_policy(self, policy: Policy) -> set[str | None]:
        """Return the names of the policy's checks that were asked for."""
        by_name = checks_by_name(policy.checks)
        self._seen_names.update(dict.fromkeys(by_name))
        return {check.name for name in self._names for check in by_name.get(name, ())}

    def require_all_seen(self) -> None:
        """Raise for a name that no policy has had."""
        seen = list(self._seen_names)
        for name in (name for name in self._names if name not in seen):
            problem = f"none of these commits has a check '{name}'"
            if not seen:
                raise EvidenceError(f"{problem}, or any other", Hint(evidence("log")))
            hint = Hint(advice=f"did you mean '{closest_match(name, seen)}'?")
            raise EvidenceError(f"{problem}; they have {join_truncated(seen)}", hint)


def judge_history(
    repo: Repository, revisions: Sequence[str], checks: Sequence[str] = ()
) -> Iterator[CommitVerdict]:
    """Yield the verdicts, newest first. As for `git log`, a revision includes its ancestors.

    With `checks`, each verdict is on those alone, and a commit that has none of them is left out.
    """
    if _is_unborn(repo, revisions):
        return iter(())
    verdicts = _judge_commits(repo, _History(repo, revisions))
    return _only_checks(verdicts, _CheckSelection(checks)) if checks else verdicts


def evidence_in_history(
    repo: Repository, revisions: Sequence[str], checks: Sequence[str] = ()
) -> Iterator[TreeEvidence | None]:
    """Yield the evidence of the commits that `judge_history` would judge, and verify nothing.

    None stands for a commit whose policy or note cannot be read.
    """
    if _is_unborn(repo, revisions):
        return
    history, selection, batch = _History(repo, revisions), _CheckSelection(checks), None
    for batch in history.batches():
        for commit in batch:
            try:
                target = target_at(repo, commit)
                policy = target.policy.with_gate_of(history.default_branch.policy)
                found = gather_evidence(repo, history.notes, target, policy)
            except (PolicyError, ObjectTooLarge):
                yield None
            else:
                if not checks or selection.in_policy(policy):
                    yield found
    if batch:
        selection.require_all_seen()


def _is_unborn(repo: Repository, revisions: Sequence[str]) -> bool:
    return list(revisions) == ["HEAD"] and repo.head() is None


def _judge_commits(repo: Repository, history: _History) -> Iterator[CommitVerdict]:
    """Judge each commit as a push of the history's last tip would."""
    notes, branch, tips = history.notes, history.default_branch, history.tips
    if branch.tip:
        branch = branch._replace(merge_base_cache=MergeBaseCache(repo, branch.tip.id, tips))
    ref_needs_witnesses = branch.requires_witnesses(repo.full_ref_name(history.tip_name))
    stale_checks = StaleChecks(repo, notes)
    for batch in history.batches():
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


def _only_checks(
    history: Iterator[CommitVerdict], selection: _CheckSelection
) -> Iterator[CommitVerdict]:
    """Keep only the selected checks. At the end, raise for a name that no commit had."""
    commit = None
    for commit, outcome in history:
        if isinstance(outcome, Verdict):
            if not (named := selection.in_policy(outcome.policy)):
                continue
            outcome = outcome._replace(checks=[c for c in outcome.checks if c.name in named])
        yield CommitVerdict(commit, outcome)
    if commit:
        selection.require_all_seen()
