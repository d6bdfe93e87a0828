"""Counts the records that `sync` would publish for the commits that the remote has."""

from collections.abc import Iterator

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.git.history import commits_among
from git_evidence.git.refs import fetched_branches
from git_evidence.git.remote import ASK_TIMEOUT, default_push_remote, push_urls
from git_evidence.git.repository import Repository
from git_evidence.git.settings import KNOWN_UNPUBLISHED, known_unpublished, publishing_enabled
from git_evidence.git.transport import Transport, TransportError
from git_evidence.model.hints import Hint, git, sync_command
from git_evidence.model.phrases import pluralize
from git_evidence.model.records import parse_record
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.notes import Notes, TolerantNotes
from git_evidence.team.notes_exchange import NotesExchange
from git_evidence.team.syncing import (
    SyncScope,
    known_remote_tips,
    lines_to_publish,
    shallow_roots_from,
)

#: Makes ssh and git ask a program that fails, instead of prompting for a passphrase.
UNATTENDED = {
    "SSH_ASKPASS": "false",
    "SSH_ASKPASS_REQUIRE": "force",
    "GIT_ASKPASS": "false",
    "GIT_TERMINAL_PROMPT": "0",
}


def examine(repo: Repository) -> Iterator[Finding]:
    if known_unpublished(repo):
        yield Fine("not looked at")
        yield Remark(f"{KNOWN_UNPUBLISHED} is true, so evidence may be in this clone alone")
        return
    if not publishing_enabled(repo):
        yield Remark("evidence.publish is false, so only `sync` publishes your evidence")
    if not (name := default_push_remote(repo)):
        yield Fine("no remote that a push would go to")
        return
    results = [_count_unpublished(repo, name, url) for url in push_urls(repo, name)]
    yield from map(Remark, dict.fromkeys(caveat for _, caveat in results if caveat))
    if count := max(number for number, _ in results):
        cause = f"{name} lacks {pluralize(count, 'record')} of commits that it has"
        accept = Hint(git("config", KNOWN_UNPUBLISHED, "true"), "if you never publish, or cannot")
        yield Problem("unpublished", cause, Hint(sync_command(name)), otherwise=accept)
    else:
        yield Fine(f"{name} has the evidence for its commits")


def _count_unpublished(repo: Repository, name: str, url: str) -> tuple[int, str | None]:
    """Return how many records the remote lacks, and why that number may be out of date.

    Tracking refs can outlive the remote's branches and notes, so the remote's own answer wins.
    """
    transport = Transport(repo, name, url)
    exchange = NotesExchange(transport, repo.objects)
    last_seen = exchange.tip
    remembered = fetched_branches(repo, name)
    remembered_tips = {*remembered.values(), *shallow_roots_from(repo, name)}
    count = _count_lacking(repo, exchange.remote_notes(last_seen), remembered_tips)
    if not (count or last_seen):
        return 0, None
    with Repository(repo.git.cwd, {**repo.git.env, **UNATTENDED}) as unattended:
        transport = Transport(unattended, name, url, ASK_TIMEOUT)
        try:
            tips = transport.refs().tips
            current, caveat = tips.get(NOTES_REF), None
            if current and not commits_among(repo, [current]):
                current = last_seen
                caveat = "has notes that are not fetched, and so not compared"
            if current != last_seen or not remembered.items() <= tips.items():
                known_tips = known_remote_tips(transport, tips)
                count = _count_lacking(repo, exchange.remote_notes(current), known_tips)
        except TransportError:
            caveat = "did not answer, so it is taken as last seen"
    return count, caveat and f"{transport.display_name} {caveat}"


def _count_lacking(repo: Repository, remote: Notes, tips: set[str]) -> int:
    """Count the records for a remote's `tips` that its notes do not have."""
    chosen = lines_to_publish(repo, TolerantNotes(Notes(repo.objects)), remote, tips, SyncScope())
    lines = {line for key_lines in chosen.values() for line in key_lines}
    for key in (key for key, key_lines in chosen.items() if key_lines):
        lines.difference_update(remote.lines(key))
    return sum(bool(parse_record(line)) for line in lines)
