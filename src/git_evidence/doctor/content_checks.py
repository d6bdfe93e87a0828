"""Reads every line of the notes and every artifact, one at a time."""

import hashlib
from collections.abc import Iterator

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.doctor.recovery import PRUNE, corrupt_files, missing_notes, overwritten_records
from git_evidence.git.plumbing import in_batches
from git_evidence.git.reachable import refs_below
from git_evidence.git.repository import Repository
from git_evidence.git.settings import KNOWN_UNREADABLE, known_unreadable
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.hints import Hint, command, git
from git_evidence.model.note import split_lines
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.records import parse_record
from git_evidence.model.refs import ARTIFACTS_REF, NOTES_REF, TRACKING_REFS
from git_evidence.prune.squash import shared_history
from git_evidence.store.artifacts import intact_blob
from git_evidence.store.fanout import Fanout


def lines(repo: Repository) -> Iterator[Finding]:
    total, unreadable = 0, set()
    too_large: list[ObjectTooLarge] = []
    missing: set[str] = set()
    for line in _all_lines(repo, NOTES_REF, too_large, missing):
        total += 1
        if not parse_record(line):
            unreadable.add(_mark(line))
    if missing:
        yield from missing_notes(repo, missing)
    if largest := max(too_large, key=lambda error: error.size, default=None):
        unread = f"{pluralize(len(too_large), 'note')} cannot be read: the largest takes"
        yield Problem("too-large", largest.with_description(unread).message, largest.hint or Hint())
    shared = _published(repo, unreadable) if unreadable else set()
    if own := len(unreadable - shared):
        cause = f"the notes hold {pluralize(own, 'unreadable line')}, unpublished and never counted"
        yield Problem(
            "unreadable",
            cause,
            Hint(command(PRUNE, "--unreadable"), "print and drop what is unpublished"),
        )
    published = f"the notes hold {pluralize(len(shared), 'unreadable line')}, published for good"
    if shared and len(shared) > known_unreadable(repo):
        yield Problem(
            "unreadable-published",
            f"{published} and never counted; a newer release may read more",
            Hint(
                git("config", KNOWN_UNREADABLE, str(len(shared))),
                "upgrade git-evidence, or accept that many",
            ),
        )
    elif shared:
        yield Remark(f"{published}, as {KNOWN_UNREADABLE} accepts")
    if not missing:
        yield from overwritten_records(repo)
    yield Fine(f"{pluralize(total, 'line')} read")


def _all_lines(
    repo: Repository, at: str, too_large: list[ObjectTooLarge], missing: set[str]
) -> Iterator[bytes]:
    """Git unpacks a batch of notes sooner than libgit2 does."""
    for blobs in in_batches(Fanout.load(repo.bulk_objects, at).files()):
        repo.objects.read_ahead(blobs)
        for blob in blobs:
            try:
                if note := repo.objects.read(blob, repo.objects.size_guard):
                    yield from split_lines(note.data)
                else:
                    missing.add(blob)
            except ObjectTooLarge as error:
                too_large.append(error)


def _published(repo: Repository, marks: set[bytes]) -> set[bytes]:
    """Those of these lines that `prune` must keep."""
    if repo.flag("core.bare", False):
        return marks
    tracking = refs_below(repo, TRACKING_REFS).items()
    seen = [tip for ref, tip in tracking if ref.endswith("/evidence")]
    earlier = shared_history(repo, refs_below(repo, NOTES_REF)[NOTES_REF], seen)
    tips = {*seen, *(commit.id for commit in earlier)}
    theirs = (line for tip in tips for line in _all_lines(repo, tip, [], set()))
    return marks.intersection(map(_mark, theirs))


def _mark(line: bytes) -> bytes:
    return hashlib.sha256(line).digest()


def artifacts(repo: Repository) -> Iterator[Finding]:
    stored = Fanout.load(repo.bulk_objects, ARTIFACTS_REF)
    digests = stored.all_keys()
    if damaged := sorted(digest for digest in digests if not intact_blob(stored, digest)):
        corrupt = corrupt_files(repo, (blob for one in damaged for blob in stored.get(one)))
        yield Problem(
            "artifact",
            f"the stored content of {pluralize(len(damaged), 'artifact')} is missing, or does not"
            f" match its hash: {join_truncated([digest[:12] for digest in damaged])}",
            Hint(
                command("mv", *corrupt, repo.state_dir).then(PRUNE) if corrupt else PRUNE,
                "drop only that; receipts stay whole",
            ),
        )
    yield Fine(f"{pluralize(len(digests), 'artifact')} hashed")
