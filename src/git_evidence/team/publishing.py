"""Publishes the evidence for the commits of a push."""

from collections.abc import Iterable

from git_evidence.gate.decision import Verdict
from git_evidence.gate.push import Push
from git_evidence.gate.subjects import subjects_in
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import walk_commits
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.transport import HOOK_TIMEOUT, Transport
from git_evidence.model.records import approval_key
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.notes import Notes, TolerantNotes, join_notes, notes_with_lines
from git_evidence.team import sharing
from git_evidence.team.exchange import RefExchange

LinesByKey = dict[str, list[bytes]]


def publish_push(repo: Repository, remote: str, url: str, push: Push) -> bool:
    """Publish the push's evidence, and return whether the remote had any that is new here."""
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
    lines = sharing.without_unread_subjects(lines, notes.left_out.keys())
    with BatchObjects(repo) as objects:
        transport = Transport(repo, remote, url, HOOK_TIMEOUT)
        exchange = RefExchange(transport, objects, NOTES_REF, join_notes)
        exchange.publish(lambda remote_tree: notes_with_lines(remote_tree, lines, notes.left_out))
    if notes.left_out and not exchange.has_new_evidence:  # new evidence must still be judged
        raise next(iter(notes.left_out.values()))
    return exchange.has_new_evidence


def lines_for_commits(repo: Repository, notes: Notes, commits: Iterable[Commit]) -> LinesByKey:
    """Return the lines to publish for these commits, by the key of their note."""
    lines: LinesByKey = {}
    for commit, tree, *_ in commits:
        on_subjects = {subject: notes.lines(subject) for subject in subjects_in(repo, tree)}
        by_key = sharing.lines_for_commit(commit, notes.lines(commit), on_subjects)
        for key, shared in by_key.items():
            if shared:
                lines.setdefault(key, []).extend(shared)
    return lines
