"""Fetches a remote's evidence, merges it in, and publishes what the remote should have."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from git_evidence.gate.prefetch import prefetched
from git_evidence.gate.subjects import subjects_in
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import commits_among, shallow_roots, walk_commits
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
from git_evidence.model.refs import ARTIFACTS_REF, EVIDENCE_REFS
from git_evidence.store.fanout import Fanout, FanoutChanges
from git_evidence.store.notes import Notes, OversizedNotes, TolerantNotes
from git_evidence.store.pending import current_notes
from git_evidence.store.remote_marks import HAD_NO_NOTES, set_mark
from git_evidence.store.union import keep_ours
from git_evidence.team import sharing
from git_evidence.team.exchange import RefExchange
from git_evidence.team.notes_exchange import LinesByKey, NotesExchange
from git_evidence.team.publishing import lines_for_commits, with_outcomes

#: How many of the newest commits are searched for the subjects of checks with `inputs`. An older
#: commit is found only by its id or its tree.
MAX_NARROWED_COMMITS = 200


class SyncScope(NamedTuple):
    """What `sync` transfers. It always fetches the notes."""

    publish: bool = True
    everything: bool = False  # also publish the evidence on trees that the remote lacks
    artifacts: bool = False
    commits: Sequence[Commit] = ()  # publish their evidence even if the remote lacks them


class SyncResult(NamedTuple):
    remote: str
    fetched: bool  # whether anything new came in
    published: int = 0  # the number of records
    published_artifacts: int = 0
    left_out: Sequence[str] = ()  # why the lines of some notes were not published


def choose_remote(repo: Repository, given: str | None) -> str:
    """Return the remote that the user gave, or else the default one. Raises if there is none."""
    if name := remote_name_for(repo, given) if given else default_push_remote(repo):
        return name
    if names := remote_names(repo):
        raise EvidenceError("there is more than one remote", Hint(sync_command(names[0])))
    raise EvidenceError(
        "this repository has no remote", Hint(git("remote", "add", "origin", "URL"))
    )


def transport_to(repo: Repository, name: str) -> Transport:
    """Return a transport to the remote's fetch URL."""
    return Transport(repo, name, fetch_url(repo, name))


def sync(repo: Repository, given: str | None, scope: SyncScope) -> SyncResult:
    """Exchange evidence with a remote: fetch from all its URLs, and publish to its push URLs."""
    name = choose_remote(repo, given)
    source = transport_to(repo, name)
    targets = push_urls(repo, name) if scope.publish else []
    with shared_lock(repo), BatchObjects(repo) as objects:
        results = [
            _sync_url(Transport(repo, name, url), objects, scope._replace(publish=url in targets))
            for url in dict.fromkeys([source.url, *targets])
        ]
    return SyncResult(
        remote=source.display_name,
        fetched=any(result.fetched for result in results),
        published=max(result.published for result in results),
        published_artifacts=max(result.published_artifacts for result in results),
        left_out=sorted({reason for result in results for reason in result.left_out}),
    )


def _sync_url(transport: Transport, objects: ObjectStore, scope: SyncScope) -> SyncResult:
    tips = transport.refs().tips if scope.publish else None
    notes = NotesExchange(transport, objects)
    artifacts = RefExchange(transport, objects, ARTIFACTS_REF, keep_ours)
    for exchange in (notes, artifacts) if scope.artifacts else (notes,):
        if tips is None or not exchange.is_current(tips):
            exchange.fetch()
        exchange.merge()
    notes.clear_pending_push()
    if not notes.tip:
        set_mark(transport.repo, transport.name, HAD_NO_NOTES)
    record_count = artifact_count = 0
    left_out = []
    if tips is not None:
        local = TolerantNotes(current_notes(transport.repo))
        remote = notes.remote_notes(notes.tip)
        known_tips = known_remote_tips(transport, tips)
        lines = lines_to_publish(transport.repo, local, remote, known_tips, scope)
        record_count = _publish_lines(notes, lines, local.left_out, known_tips)
        left_out = [error.message for error in local.left_out.values()]
        if scope.artifacts:
            published = None if scope.everything else notes.remote_notes(notes.tip)
            artifact_count = _publish_artifacts(objects, artifacts, published, known_tips)
    fetched = notes.has_new_evidence or artifacts.has_new_evidence
    return SyncResult(transport.display_name, fetched, record_count, artifact_count, left_out)


def lines_to_publish(
    repo: Repository, local: Notes, remote: Notes, tips: Iterable[str], scope: SyncScope
) -> LinesByKey:
    """Return the lines that a remote with these commits should have, where its notes differ."""
    keys = set(local.fanout.differing_keys(remote.fanout))
    head = list(filter(None, [repo.head()]))  # its policy may ask for an older commit's outcomes
    if scope.everything:
        return with_outcomes(repo, local, {key: local.lines(key) for key in keys}, head)
    # Once a commit's pass is published, its failure must follow, wherever the commit is by now.
    with_notes = commits_among(repo, (key for key in keys if remote.has_note(key)))
    commits = {*scope.commits, *with_notes, *_remote_commits_for(repo, tips, keys)}
    lines = lines_for_commits(repo, local, sorted(commits))
    for key in keys - lines.keys():
        lines[key] = sharing.approval_lines(key, local.lines(key))
    return with_outcomes(repo, local, lines, [*head, *commits])


def _remote_commits_for(repo: Repository, tips: Iterable[str], keys: set[str]) -> Iterator[Commit]:
    """Yield the remote's commits whose id, or one of whose subjects, is among these keys."""
    if not keys:
        return
    unmatched = set(keys)
    candidates = (
        commit
        for age, commit in enumerate(walk_commits(repo, tips))
        if age < MAX_NARROWED_COMMITS or commit.id in keys or commit.tree in keys
    )
    for commit in prefetched(repo, candidates):
        commit_keys = {commit.id, *subjects_in(repo, commit.tree)}
        if commit_keys & keys:
            yield commit
            unmatched -= commit_keys
            if not unmatched:
                return


def known_remote_tips(transport: Transport, tips: dict[str, str]) -> set[str]:
    """Return commits that the remote is known to have, along with all of their history."""
    known = {tip for ref, tip in tips.items() if not ref.startswith(("refs/notes/", EVIDENCE_REFS))}
    repo, remote = transport.repo, Remote(transport.repo, transport.name, transport.url)
    tracked = {ref: remote.tracking_tip(ref) for ref in tips if ref.startswith("refs/heads/")}
    moved = {ref: tip for ref, tip in tracked.items() if tip and tip != tips[ref]}
    roots = shallow_roots_from(repo, transport.name)
    if moved or roots - known:
        same_refs = _refs_shared_with_fetch_url(transport, tips)
        # A branch's new tip may not have been fetched, but its remote-tracking ref has been.
        known.update(tip for ref, tip in moved.items() if ref in same_refs)
        known.update(roots if same_refs and same_refs.issuperset(tracked) else ())
    return known


def shallow_roots_from(repo: Repository, name: str) -> set[str]:
    """Return the shallow roots, if only this remote can have sent them.

    CI fetches a commit by its id, into no ref.
    """
    return set(shallow_roots(repo) if remote_names(repo) == [name] else ())


def _refs_shared_with_fetch_url(transport: Transport, tips: dict[str, str]) -> set[str]:
    """Return the refs among `tips` that are the same at the URL which the remote fetches from.

    A push URL may lead to the same repository, or to another one that what we fetched says nothing
    about. Only its refs can tell.
    """
    repo, name = transport.repo, transport.name
    if name not in remote_names(repo):
        return set()
    if (url := fetch_url(repo, name)) == transport.url:
        return set(tips)
    fetched_tips = Transport(repo, name, url, transport.seconds_left).refs().tips
    return {ref for ref, _ in tips.items() & fetched_tips.items()}


def _publish_lines(
    exchange: NotesExchange, lines: LinesByKey, left_out: OversizedNotes, known_tips: set[str]
) -> int:
    """Publish the lines, and return how many of them were new to the remote."""
    lines = sharing.without_unread_subjects(lines, left_out.keys())
    known = set(exchange.remote_notes(exchange.tip).lines(*lines))
    exchange.publish_lines(lines, left_out, known_tips)
    return len({line for key in lines.keys() - left_out for line in lines[key]} - known)


def _publish_artifacts(
    objects: ObjectStore, exchange: RefExchange, published: Notes | None, known_tips: set[str]
) -> int:
    """Publish the artifacts that the `published` records name, or all. Returns their number."""
    local = Fanout.load(objects, ARTIFACTS_REF)
    digests = set(local.differing_keys(Fanout.load(objects, exchange.tip)))
    if digests and published:
        digests &= {
            digest for record in _records_in(published) for digest in record.artifact_hashes
        }
        # Anyone can write a record that names an artifact, so a single `secret` mark withholds it.
        digests -= {
            artifact.sha256
            for record in _records_in(Notes(objects))
            for artifact in record.artifacts.values()
            if artifact.secret
        }

    def additions(remote: Fanout) -> FanoutChanges:
        unpublished = (digest for digest in digests if not remote.get(digest))
        return {digest: (FILE, local.get(digest)[0]) for digest in unpublished}

    return len(exchange.publish(additions, known_tips))


def _records_in(notes: Notes) -> Iterator[Record]:
    return filter(None, map(parse_record, notes.all_lines()))
