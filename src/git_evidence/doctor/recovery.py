"""Finds records that have gone from the notes, and recovers them (`doctor --recover`)."""

import os
from collections.abc import Iterable, Iterator, Set
from functools import partial
from itertools import islice

from git_evidence.doctor.diagnosis import Problem
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import commits_changing
from git_evidence.git.object_queries import is_readable_blob, missing_objects
from git_evidence.git.objects import FILE
from git_evidence.git.refs import expire_reflog, reflog_entries, shared_lock
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.hints import Hint, ShellCommand, command, evidence, git
from git_evidence.model.note import split_lines
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.fanout import FANOUT_DEPTH, Fanout, FanoutChanges, commit_changes
from git_evidence.store.notes import file_lines
from git_evidence.store.overwritten import find_overwritten_records
from git_evidence.team.notes_exchange import NotesExchange
from git_evidence.team.syncing import transport_to

RECOVER = evidence("doctor", "--recover")
MAX_FILES_IN_HINT = 100
PRUNE = evidence("prune", "--older-than", "never")


def overwritten_records(repo: Repository) -> Iterator[Problem]:
    """Yield a problem if the notes' reflog has records that the notes no longer have."""
    if lost := _overwritten_lines(repo):
        yield Problem(
            "overwritten",
            f"a fetch or another program took {pluralize(_count_records(lost), 'record')} out of"
            f" the notes; only the reflog of {NOTES_REF} has a copy",
            Hint(RECOVER),
            otherwise=Hint(git("reflog", "expire", "--expire=all", NOTES_REF), "if that was meant"),
        )


def missing_notes(repo: Repository, blobs: Set[str]) -> Iterator[Problem]:
    """Yield the problems for note blobs that git cannot read, each with its best way to recover."""
    notes = Fanout.load(repo.objects, NOTES_REF)

    def cause(lost_blobs: Set[str]) -> str:
        keys = [key for key in notes.all_keys() if not lost_blobs.isdisjoint(notes.get(key))]
        names = join_truncated(sorted(key[:12] for key in keys))
        return f"git has lost the content of {pluralize(len(keys), 'note')}, on {names}"

    if corrupt := corrupt_files(repo, blobs):
        move = command("mv", *corrupt, repo.state_dir)
        fix = Hint(move, "set the damaged files aside, and run doctor again")
        yield Problem("note-corrupt", cause(blobs), fix)
        return
    for name, remote_blobs in _fetchable_by_remote(repo).items():
        if fetchable := blobs & remote_blobs:
            options = ("--refetch", "--no-tags", "--refmap=")
            fetch = Hint(git("fetch", *options, "--", name, NOTES_REF))
            yield Problem("note-missing", f"{cause(fetchable)}; {name} has a copy", fetch)
            blobs -= fetchable
    if blobs:
        yield Problem(
            "note-missing",
            f"{cause(blobs)}; no remote is known to have a copy",
            # Pruning drops the history that `git gc` would stumble over.
            Hint(
                ShellCommand(f"{RECOVER}; {PRUNE}"),
                "keep what earlier versions hold, and give up the rest",
            ),
        )


def corrupt_files(repo: Repository, blobs: Iterable[str]) -> list[str]:
    """Return the paths of those blobs' loose object files that are corrupt.

    While such a file exists, git considers the object stored, and never writes it again.
    """
    paths = {blob: os.path.join(repo.object_folders[0], blob[:2], blob[2:]) for blob in blobs}
    loose = islice((blob for blob in paths if os.path.exists(paths[blob])), MAX_FILES_IN_HINT)
    corrupt = (blob for blob in loose if not is_readable_blob(repo, blob))
    return [paths[blob] for blob in corrupt] if os.path.isdir(repo.state_dir) else []


def recover(repo: Repository) -> int:
    """Rebuild lost notes and merge overwritten records back. Return how many were merged back."""
    with shared_lock(repo):
        with BatchObjects(repo) as objects:
            rebuild = partial(_rebuild_lost_notes, repo)
            commit_changes(repo, objects, NOTES_REF, "Recover evidence", rebuild)
        file_lines(repo, lost := _overwritten_lines(repo))
        if lost and not find_overwritten_records(repo):
            # Otherwise records that the user removes later would be recovered too.
            expire_reflog(repo, NOTES_REF)
    return _count_records(lost)


def _overwritten_lines(repo: Repository) -> dict[str, list[bytes]]:
    """Return the lines that only the reflog has, by note key."""
    lines: dict[str, list[bytes]] = {}
    for lost in reversed(find_overwritten_records(repo).values()):
        for key, more in lost.items():
            lines.setdefault(key, []).extend(more)
    return lines


def _count_records(lost: dict[str, list[bytes]]) -> int:
    return len({line for lines in lost.values() for line in lines})


def _fetchable_by_remote(repo: Repository) -> dict[str, set[str]]:
    """Return, for each remote, the objects of its last-seen notes that are missing here."""
    by_remote = {}
    for name in remote_names(repo):
        if tip := NotesExchange(transport_to(repo, name), repo.objects).tip:
            by_remote[name] = missing_objects(repo, tip)
    return by_remote


def _rebuild_lost_notes(repo: Repository, notes: Fanout) -> FanoutChanges:
    """Return a replacement, made of its earlier versions, for each lost note that no remote has."""
    blobs = {blob for blob in notes.files() if _is_missing(repo, blob)}
    if not blobs or corrupt_files(repo, blobs):
        return {}
    blobs = blobs.difference(*_fetchable_by_remote(repo).values())
    return {
        key: (FILE, notes.objects.write("blob", _surviving_lines(repo, key)))
        for key in notes.all_keys()
        if not blobs.isdisjoint(notes.get(key))
    }


def _is_missing(repo: Repository, blob: str) -> bool:
    try:
        return not repo.objects.read(blob, repo.objects.size_guard)
    except ObjectTooLarge:
        return False


def _surviving_lines(repo: Repository, key: str) -> bytes:
    """Return the union of the lines in every version of a note that can still be read."""
    folders = [key[start : start + 2] for start in range(0, 2 * FANOUT_DEPTH, 2)]
    paths = ["/".join([*folders[:depth], key[2 * depth :]]) for depth in range(FANOUT_DEPTH + 1)]
    # Unpublished versions are only in the reflog, since each such commit replaces the one before.
    replaced = [commit for commit, _ in reversed(reflog_entries(repo, NOTES_REF))]
    commits = (*commits_changing(repo, NOTES_REF, paths), *replaced, NOTES_REF)
    versions = (Fanout.load(repo.objects, commit).get(key) for commit in commits)
    blobs = dict.fromkeys(blob for version in versions for blob in version)
    surviving = filter(None, (repo.objects.read(blob, repo.objects.size_guard) for blob in blobs))
    lines = dict.fromkeys(line for note in surviving for line in split_lines(note.data))
    return b"".join(line + b"\n" for line in lines)
