"""Takes in the evidence of the remote that a push goes to, and publishes that of its commits."""

import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from git_evidence.gate.decision import Verdict
from git_evidence.gate.policies import policy_of
from git_evidence.gate.prefetch import prefetch_policies
from git_evidence.gate.push import Push
from git_evidence.gate.subjects import subjects_in
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import walk_commits
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.transport import HOOK_TIMEOUT, Transport, TransportError
from git_evidence.model.policy import BY_NAMES
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.records import approval_key
from git_evidence.store.notes import Notes, OversizedNotes, TolerantNotes
from git_evidence.store.remote_marks import HAD_NO_NOTES, set_mark
from git_evidence.team import sharing
from git_evidence.team.notes_exchange import LinesByKey, NotesExchange


class PushExchange:
    """Exchanges notes with the URL that a push goes to, in HOOK_TIMEOUT seconds altogether.

    Both `take_in` and `publish` may add to the local notes, even when they raise.
    """

    def __init__(self, repo: Repository, remote: str, url: str) -> None:
        self._repo = repo
        self._remote = remote
        self._url = url
        self._seconds_left: float = HOOK_TIMEOUT
        self.fetch_timed_out = False

    def take_in(self, timeout: float = HOOK_TIMEOUT) -> None:
        """Fetch the remote's notes and inbox, if it has any, and merge them into our notes."""
        with self._exchange(timeout) as exchange:
            try:
                exchange.fetch()
            except TransportError as error:
                self.fetch_timed_out = error.is_timeout
                raise
            has_notes = exchange.tip and read_commit(self._repo.objects, exchange.tip)
            if has_notes or not exchange.tip:  # the inbox may hold lines before there are notes
                exchange.merge()
            if not has_notes:
                set_mark(self._repo, self._remote, HAD_NO_NOTES)

    def has_unpublished(self, push: Push) -> bool:
        """Return whether the remote, as it was last seen, lacks any of the push's evidence."""
        exchange = NotesExchange(Transport(self._repo, self._remote, self._url), self._repo.objects)
        return bool(exchange.unpublished(_lines_for_push(self._repo, push)[0]))

    def publish(self, push: Push) -> None:
        """Publish the push's evidence. Raises afterwards if a note was too large for that."""
        lines, left_out = _lines_for_push(self._repo, push)
        with self._exchange() as exchange:
            if exchange.unpublished(lines):
                tips = [tip.id for _, tip in push.tips]
                exchange.publish_lines(lines, left_out, tips, inbox_first=self.fetch_timed_out)
        if left_out:
            raise next(iter(left_out.values()))

    @contextmanager
    def _exchange(self, timeout: float = HOOK_TIMEOUT) -> Iterator[NotesExchange]:
        """Count only this block's time, since the user's own hook may run between two blocks."""
        started = time.monotonic()
        transport = Transport(self._repo, self._remote, self._url, min(timeout, self._seconds_left))
        try:
            with BatchObjects(self._repo) as objects:
                yield NotesExchange(transport, objects)
        finally:
            self._seconds_left -= time.monotonic() - started


@lru_cache(maxsize=1)
def _lines_for_push(repo: Repository, push: Push) -> tuple[LinesByKey, OversizedNotes]:
    """Return the lines to publish with a push, and the notes that were too large to read."""
    tips = {tip.id: tip for _, tip in push.tips}
    already_pushed = {commit for update, _ in push.tips for commit in push.already_pushed(update)}
    commits = [
        *tips.values(),
        *(judged.commit for judged in push.judged),
        *(c for j in push.judged if isinstance(j.outcome, Verdict) for c in j.outcome.compared),
        *walk_commits(repo, tips, already_pushed),
    ]
    notes = TolerantNotes(push.notes)
    lines = lines_for_commits(repo, notes, {commit.id: commit for commit in commits}.values())
    for judged in push.judged:
        change = judged.outcome.policy_change if isinstance(judged.outcome, Verdict) else None
        if change and change.approval:
            key = approval_key(change.approval.new_digest, judged.commit.id)
            lines[key] = sharing.approval_lines(key, push.notes.lines(key))
    lines = sharing.without_unread_subjects(lines, notes.left_out.keys())
    return with_outcomes(repo, push.notes, lines, tips.values()), notes.left_out


def with_outcomes(
    repo: Repository, notes: Notes, lines: LinesByKey, commits: Iterable[Commit]
) -> LinesByKey:
    """Add the tests' outcomes of the checks that have a ratchet by names in these commits."""
    checks: set[str | None] = set()
    for commit in commits:
        with suppress(PolicyError):
            if policy := policy_of(repo, commit.tree):
                checks.update(check.name for check in policy.checks if check.ratchet == BY_NAMES)
    if not checks:
        return lines
    from git_evidence.team.published_outcomes import outcome_lines  # spares other policies

    published = (line for note in lines.values() for line in note)
    return lines | outcome_lines(repo, notes, published, checks)


def lines_for_commits(repo: Repository, notes: Notes, commits: Collection[Commit]) -> LinesByKey:
    """Return the lines to publish for these commits, by the key of their note."""
    prefetch_policies(repo, commits)
    lines: LinesByKey = {}
    for commit, tree, *_ in commits:
        on_subjects = {subject: notes.lines(subject) for subject in subjects_in(repo, tree)}
        by_key = sharing.lines_for_commit(commit, notes.lines(commit), on_subjects)
        for key, shared in by_key.items():
            if shared:
                lines.setdefault(key, []).extend(shared)
    return lines
