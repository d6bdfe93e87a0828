"""Publishes the evidence for the commits of a push, or keeps the push from losing any."""

from collections.abc import Iterable, Mapping

from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import walk
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.transport import HOOK_TIMEOUT, Transport
from git_evidence.model import sharing
from git_evidence.model.push import NOTES_REF
from git_evidence.operations.exchange import Exchange
from git_evidence.operations.gate import Verdict
from git_evidence.operations.push import Push
from git_evidence.store.fanout import Changes, Fanout
from git_evidence.store.notes import Notes, join_notes, lines_on, with_lines

Lines = dict[str, list[bytes]]  # by the key to file them on


def publish_push(repo: Repository, remote: str, url: str, push: Push) -> bool:
    """Gives whether the remote had evidence that was new here."""
    tips = {tip.id: tip for _, tip in push.tips}
    known = {commit for update, _ in push.tips for commit in push.known_before(update)}
    commits = [*tips.values(), *(one.commit for one in push.judged), *walk(repo, tips, known)]
    lines = evidence_for(push.notes, {commit.id: commit for commit in commits}.values())
    for one in push.judged:
        change = one.outcome.change if isinstance(one.outcome, Verdict) else None
        if change and change.approval:
            key = change.approval.text("to")[: len(one.commit.id)]
            lines[key] = sharing.approvals(key, push.notes.lines(key))
    with BatchObjects(repo) as objects:
        transport = Transport(repo, remote, url, HOOK_TIMEOUT)
        publish_lines(exchange := Exchange(transport, objects, NOTES_REF, join_notes), lines)
    return exchange.gained


def evidence_for(notes: Notes, commits: Iterable[Commit]) -> Lines:
    lines: Lines = {}
    for commit, tree, *_ in commits:
        for key, own in sharing.of_commit(
            commit, tree, notes.lines(commit), notes.lines(tree)
        ).items():
            if own:
                lines.setdefault(key, []).extend(own)
    return lines


def publish_lines(exchange: Exchange, lines: Mapping[str, list[bytes]]) -> int:
    """Gives the number of them that the remote did not have."""
    news: set[bytes] = set()

    def additions(theirs: Fanout) -> Changes:
        nonlocal news
        changes = with_lines(theirs, lines)
        news = {line for key in changes for line in lines[key]} - set(lines_on(theirs, lines))
        return changes

    exchange.publish(additions)
    return len(news)
