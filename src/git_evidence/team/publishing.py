"""Takes in the evidence of the remote that a push goes to, and publishes that of its commits."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import lru_cache

from git_evidence.gate.decision import Verdict
from git_evidence.gate.prefetch import prefetch_policies
from git_evidence.gate.push import Push
from git_evidence.gate.subjects import subjects_in
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import walk_commits
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.git.transport import HOOK_TIMEOUT, Transport
from git_evidence.model.records import approval_key
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.empty_remotes import mark_empty
from git_evidence.store.notes import (
    Notes,
    OversizedNotes,
    TolerantNotes,
    join_notes,
    notes_with_lines,
)
from git_evidence.team import sharing
from git_evidence.team.exchange import RefExchange

LinesByKey = dict[str, list[bytes]]


class PushExchange:
    """Exchanges notes with the URL that a push goes to, in HOOK_TIMEOUT seconds altogether.

    Both `take_in` and `publish` may add to the local notes, even when they raise.
    """

    def __init__(self, repo: Repository, remote: str, url: str) -> None:
        self._repo = repo
        self._remote = remote
        self._url = url
        self._seconds_left: float | None = HOOK_TIMEOUT

    def take_in(self) -> None:
        """Fetch the remote's notes, if it has any, and merge them into ours."""
        with self._exchange() as exchange:
            exchange.fetch()
            if exchange.tip and read_commit(self._repo.objects, exchange.tip):
                exchange.merge()
            else:
                mark_empty(self._repo, self._remote)

    def has_unpublished(self, push: Push) -> bool:
        """Return whether the remote's notes, as last seen, lack any of the push's evidence."""
        transport = Transport(self._repo, self._remote, self._url)
        last_seen = RefExchange(transport, self._repo.objects, NOTES_REF, join_notes).tip
        remote = TolerantNotes(Notes(self._repo.objects, last_seen))
        lines, _ = _lines_for_push(self._repo, push)
        return any(not set(ours) <= set(remote.lines(key)) for key, ours in lines.items())

    def publish(self, push: Push) -> None:
        """Publish the push's evidence. Raises afterwards if a note was too large for that."""
        lines, left_out = _lines_for_push(self._repo, push)
        with self._exchange() as exchange:
            exchange.publish(lambda remote_tree: notes_with_lines(remote_tree, lines, left_out))
        if left_out:
            raise next(iter(left_out.values()))

    @contextmanager
    def _exchange(self) -> Iterator[RefExchange]:
        """Count only this block's time, since the user's own hook may run between two blocks."""
        transport = Transport(self._repo, self._remote, self._url, self._seconds_left)
        try:
            with BatchObjects(self._repo) as objects:
                yield RefExchange(transport, objects, NOTES_REF, join_notes)
        finally:
            self._seconds_left = transport.seconds_left


@lru_cache(maxsize=1)
def _lines_for_push(repo: Repository, push: Push) -> tuple[LinesByKey, OversizedNotes]:
    """Return the lines to publish with a push, and the notes that were too large to read."""
    tips = {tip.id: tip for _, tip in push.tips}
    already_pushed = {commit for update, _ in push.tips for commit in push.already_pushed(update)}
    commits = [
        *tips.values(),
        *(judged.commit for judged in push.judged),
        *walk_commits(repo, tips, already_pushed),
    ]
    notes = TolerantNotes(push.notes)
    lines = lines_for_commits(repo, notes, {commit.id: commit for commit in commits}.values())
    for judged in push.judged:
        change = judged.outcome.policy_change if isinstance(judged.outcome, Verdict) else None
        if change and change.approval:
            key = approval_key(change.approval.new_digest, judged.commit.id)
            lines[key] = sharing.approval_lines(key, push.notes.lines(key))
    return sharing.without_unread_subjects(lines, notes.left_out.keys()), notes.left_out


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
