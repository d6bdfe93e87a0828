"""Finds unreadable lines, lost notes and damaged artifacts, by reading everything stored."""

import hashlib
from collections.abc import Iterator

from git_evidence.doctor.diagnosis import Finding, Fine, Problem, Remark
from git_evidence.doctor.recovery import PRUNE, corrupt_files, missing_notes, overwritten_records
from git_evidence.git.partial_clone import fetch_files_of
from git_evidence.git.plumbing import in_batches
from git_evidence.git.refs import refs_below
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


def examine_notes(repo: Repository) -> Iterator[Finding]:
    fetch_files_of(repo, NOTES_REF)
    total, unreadable = 0, set()
    too_large: list[ObjectTooLarge] = []
    missing: set[str] = set()
    for line in _all_lines(repo, NOTES_REF, too_large, missing):
        total += 1
        if not parse_record(line):
            unreadable.add(_digest(line))
    if missing:
        yield from missing_notes(repo, missing)
    if largest := max(too_large, key=lambda error: error.size, default=None):
        unread = f"{pluralize(len(too_large), 'note')} cannot be read: the largest takes"
        cause = largest.with_description(unread).message
        yield Problem("too-large", cause, largest.raise_limit)
    published = _published_among(repo, unreadable) if unreadable else set()
    if unpublished := len(unreadable - published):
        lines = pluralize(unpublished, "unreadable line")
        cause = f"the notes hold {lines}, unpublished and never counted"
        fix = Hint(command(PRUNE, "--unreadable"), "print and drop what is unpublished")
        yield Problem("unreadable", cause, fix)
    lines = pluralize(len(published), "unreadable line")
    published_text = f"the notes hold {lines}, published for good"
    if published and len(published) > known_unreadable(repo):
        yield Problem(
            "unreadable-published",
            f"{published_text} and never counted; a newer release may read more",
            Hint(
                git("config", KNOWN_UNREADABLE, str(len(published))),
                "upgrade git-evidence, or accept that many",
            ),
        )
    elif published:
        yield Remark(f"{published_text}, as {KNOWN_UNREADABLE} accepts")
    if not missing:
        yield from overwritten_records(repo)
    yield Fine(f"{pluralize(total, 'line')} read")


def _all_lines(
    repo: Repository, revision: str, too_large: list[ObjectTooLarge], missing: set[str]
) -> Iterator[bytes]:
    """Yield each line of the notes, and add unreadable blobs to `too_large` or `missing`."""
    for blobs in in_batches(Fanout.load(repo.objects, revision).files()):
        repo.objects.read_ahead(blobs)
        for blob in blobs:
            try:
                if note := repo.objects.read(blob, repo.objects.size_guard):
                    yield from split_lines(note.data)
                else:
                    missing.add(blob)
            except ObjectTooLarge as error:
                too_large.append(error)


def _published_among(repo: Repository, digests: set[bytes]) -> set[bytes]:
    """Return the digests of those lines that are published, which `prune` must keep."""
    if repo.flag("core.bare", False):
        return digests
    tracking = refs_below(repo, TRACKING_REFS).items()
    remote_tips = [tip for ref, tip in tracking if ref.endswith("/evidence")]
    shared_commits = shared_history(repo, refs_below(repo, NOTES_REF)[NOTES_REF], remote_tips)
    tips = {*remote_tips, *(commit.id for commit in shared_commits)}
    published_lines = (line for tip in tips for line in _all_lines(repo, tip, [], set()))
    return digests.intersection(map(_digest, published_lines))


def _digest(line: bytes) -> bytes:
    return hashlib.sha256(line).digest()


def examine_artifacts(repo: Repository) -> Iterator[Finding]:
    fetch_files_of(repo, ARTIFACTS_REF)
    stored = Fanout.load(repo.objects, ARTIFACTS_REF)
    digests = stored.all_keys()
    if damaged := sorted(digest for digest in digests if not intact_blob(stored, digest)):
        corrupt = corrupt_files(repo, (blob for digest in damaged for blob in stored.get(digest)))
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
