"""Fetches a remote's evidence, merges it with ours, and publishes what the remote should have."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.gate.subjects import subjects_in
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import shallow_roots, walk_commits
from git_evidence.git.objects import FILE, Commit, ObjectStore
from git_evidence.git.refs import shared_lock
from git_evidence.git.remote import (
    Remote,
    default_push_remote,
    fetch_url,
    push_urls,
    remote_name_for,
    remote_names,
)
from git_evidence.git.repository import Repository
from git_evidence.git.transport import Transport
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git, sync_command
from git_evidence.model.records import Record, parse_record
from git_evidence.model.refs import ARTIFACTS_REF, EVIDENCE_REFS, NOTES_REF
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.notes import (
    Notes,
    OversizedNotes,
    TolerantNotes,
    join_notes,
    lines_on,
    notes_with_lines,
)
from git_evidence.store.pending import current_notes
from git_evidence.store.union import keep_ours
from git_evidence.team import sharing
from git_evidence.team.exchange import RefExchange
from git_evidence.team.publishing import Lines, evidence_for

#: So many of the newest commits are searched for the subjects of checks with `inputs`. An older
#: one is found by its id or its tree.
NARROWED = 200


class SyncScope(NamedTuple):
    publish: bool = True
    everything: bool = False
    artifacts: bool = False
    commits: Sequence[Commit] = ()  # to publish for, although the remote may lack them


class SyncResult(NamedTuple):
    remote: str
    fetched: bool  # whether anything new came in
    published: int = 0  # records
    published_artifacts: int = 0
    left_out: Sequence[str] = ()  # why the lines of some notes were not published


def choose_remote(repo: Repository, given: str | None) -> str:
    if name := remote_name_for(repo, given) if given else default_push_remote(repo):
        return name
    if names := remote_names(repo):
        raise EvidenceError("there is more than one remote", Hint(sync_command(names[0])))
    raise EvidenceError(
        "this repository has no remote", Hint(git("remote", "add", "origin", "URL"))
    )


def transport_to(repo: Repository, name: str) -> Transport:
    """The one to fetch by."""
    return Transport(repo, name, fetch_url(repo, name))


def sync(repo: Repository, given: str | None, scope: SyncScope) -> SyncResult:
    name = choose_remote(repo, given)
    source = transport_to(repo, name)
    targets = push_urls(repo, name) if scope.publish else []
    with shared_lock(repo), BatchObjects(repo) as objects:
        each = [
            _sync_url(Transport(repo, name, url), objects, scope._replace(publish=url in targets))
            for url in dict.fromkeys([source.url, *targets])
        ]
    fetched, published, artifacts, left_out = list(zip(*each, strict=True))[1:]
    causes = sorted(set().union(*left_out))
    return SyncResult(source.label, any(fetched), max(published), max(artifacts), causes)


def _sync_url(transport: Transport, objects: ObjectStore, scope: SyncScope) -> SyncResult:
    tips = transport.refs().tips if scope.publish else None
    notes = RefExchange(transport, objects, NOTES_REF, join_notes)
    artifacts = RefExchange(transport, objects, ARTIFACTS_REF, keep_ours)
    for ref, exchange in [(NOTES_REF, notes), (ARTIFACTS_REF, artifacts)][: 1 + scope.artifacts]:
        if tips is None or tips.get(ref) != exchange.tip:
            exchange.fetch()
        exchange.merge()
    notes.stop_expecting()
    records = stored = 0
    causes = []
    if tips is not None:
        ours = TolerantNotes(current_notes(transport.repo))
        theirs = Notes(transport.repo.objects, notes.tip)
        records = _publish_lines(
            notes, lines_to_publish(transport, ours, theirs, tips, scope), ours.left_out
        )
        causes = [error.message for error in ours.left_out.values()]
        if scope.artifacts:
            stored = _publish_artifacts(objects, artifacts, notes.tip, scope.everything)
    return SyncResult(transport.label, notes.gained or artifacts.gained, records, stored, causes)


def lines_to_publish(
    transport: Transport, ours: Notes, theirs: Notes, tips: dict[str, str], scope: SyncScope
) -> Lines:
    """What a remote with these refs should have. It looks only where the two notes differ."""
    keys = set(ours.fanout.differing_keys(theirs.fanout))
    if scope.everything:
        return {key: ours.lines(key) for key in keys}
    commits = [*scope.commits, *_commits_there(transport, tips, keys)]
    lines = evidence_for(transport.repo, ours, commits)
    for key in keys - lines.keys():
        lines[key] = sharing.approvals(key, ours.lines(key))
    return lines


def _commits_there(transport: Transport, tips: dict[str, str], keys: set[str]) -> Iterator[Commit]:
    """The remote's commits that are one of these keys, or have one as a subject."""
    repo, left = transport.repo, set(keys)
    for age, commit in enumerate(walk_commits(repo, _starts(transport, tips)) if left else ()):
        own = {commit.id, commit.tree}
        if age < NARROWED or own & keys:
            own.update(subjects_in(repo, commit.tree))
        if own & keys:
            yield commit
            left -= own
            if not left:
                return


def _starts(transport: Transport, tips: dict[str, str]) -> set[str]:
    """Commits that the remote has, with all of their history."""
    found = {tip for ref, tip in tips.items() if not ref.startswith(("refs/notes/", EVIDENCE_REFS))}
    remote = Remote(transport.repo, transport.name, transport.url)
    if remote.fetches_from_url():
        # A branch that has moved on is not here, but what it held when it was last fetched is.
        branches = (ref for ref in tips if ref.startswith("refs/heads/"))
        found.update(filter(None, map(remote.tracking_tip, branches)))
        if remote_names(transport.repo) == [transport.name]:
            found.update(shallow_roots(transport.repo))  # CI fetches a commit by id, into no ref
    return found


def _publish_lines(exchange: RefExchange, lines: Lines, left_out: OversizedNotes) -> int:
    """Gives the number of them that the remote did not have."""
    lines = sharing.less_those_on(lines, left_out.keys())
    before, changes = exchange.publish(lambda theirs: notes_with_lines(theirs, lines, left_out))
    return len({line for key in changes for line in lines[key]} - set(lines_on(before, lines, {})))


def _publish_artifacts(
    objects: ObjectStore, exchange: RefExchange, notes_tip: str | None, everything: bool
) -> int:
    """Those that the remote's records name."""
    ours = Fanout.load(objects, ARTIFACTS_REF)
    digests = set(ours.differing_keys(Fanout.load(objects, exchange.tip)))
    if digests and not everything:
        digests &= {
            digest for record in _records(objects, notes_tip) for digest in record.artifact_hashes
        }
        # Anyone can write a note that names one, so it takes only one mark to hold it back.
        entries = (one for r in _records(objects, NOTES_REF) for one in r.artifacts.values())
        digests -= {entry.sha256 for entry in entries if entry.secret}

    def additions(theirs: Fanout) -> FanoutChanges:
        return {digest: (FILE, ours.get(digest)[0]) for digest in digests if not theirs.get(digest)}

    return len(exchange.publish(additions)[1])


def _records(objects: ObjectStore, notes: str | None) -> Iterator[Record]:
    return filter(None, map(parse_record, Notes(objects, notes).all_lines()))
