"""Records that have gone from the notes, and what is left to bring them back from."""

import os
from collections.abc import Iterable, Iterator, Set
from itertools import islice

from git_evidence.doctor.diagnosis import Problem
from git_evidence.git.batch import BatchObjects
from git_evidence.git.history import commits_changing
from git_evidence.git.object_queries import is_readable_blob, missing_objects
from git_evidence.git.objects import FILE
from git_evidence.git.refs import expire_reflog, shared_lock
from git_evidence.git.remote import remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.model.hints import Hint, ShellCommand, command, evidence, git
from git_evidence.model.note import split_lines
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.refs import NOTES_REF
from git_evidence.store.fanout import DEPTH, Fanout, FanoutChanges, commit_changes
from git_evidence.store.notes import file_lines, join_notes
from git_evidence.store.overwritten import find_overwritten_records
from git_evidence.team.exchange import RefExchange
from git_evidence.team.syncing import transport_to

RECOVER = evidence("doctor", "--recover")
MOVED = 100  # damaged files, in one hint
PRUNE = evidence("prune", "--older-than", "never")


def overwritten_records(repo: Repository) -> Iterator[Problem]:
    if lost := _overwritten(repo):
        yield Problem(
            "overwritten",
            f"a fetch or another program took {pluralize(_records_in(lost), 'record')} out of the"
            f" notes; only the reflog of {NOTES_REF} has a copy",
            Hint(RECOVER),
            otherwise=Hint(git("reflog", "expire", "--expire=all", NOTES_REF), "if that was meant"),
        )


def missing_notes(repo: Repository, blobs: Set[str]) -> Iterator[Problem]:
    notes = Fanout.load(repo.bulk_objects, NOTES_REF)

    def cause(these: Set[str]) -> str:
        keys = sorted(key[:12] for key in notes.all_keys() if not these.isdisjoint(notes.get(key)))
        return (
            f"git has lost the content of {pluralize(len(keys), 'note')}, on {join_truncated(keys)}"
        )

    if corrupt := corrupt_files(repo, blobs):
        move = command("mv", *corrupt, repo.state_dir)
        yield Problem(
            "note-corrupt",
            cause(blobs),
            Hint(move, "set the damaged files aside, and run doctor again"),
        )
        return
    for name, theirs in _to_be_had(repo).items():
        if there := blobs & theirs:
            options = ("--refetch", "--no-tags", "--refmap=")
            fetch = Hint(git("fetch", *options, "--", name, NOTES_REF))
            yield Problem("note-missing", f"{cause(there)}; {name} has a copy", fetch)
            blobs -= there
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
    """While such a file is there, git takes its object to be stored, and never writes it anew."""
    paths = {blob: os.path.join(repo.object_folders[0], blob[:2], blob[2:]) for blob in blobs}
    loose = (blob for blob, path in paths.items() if os.path.exists(path))
    corrupt = (blob for blob in islice(loose, MOVED) if not is_readable_blob(repo, blob))
    return [paths[blob] for blob in corrupt] if os.path.isdir(repo.state_dir) else []


def recover(repo: Repository) -> int:
    """Gives the number of records that came back from the reflog."""
    with shared_lock(repo):
        with BatchObjects(repo) as objects:
            commit_changes(repo, objects, NOTES_REF, "Recover evidence", lambda at: _redo(repo, at))
        file_lines(repo, lost := _overwritten(repo))
        if lost and not find_overwritten_records(
            repo
        ):  # or what a user removes later would come back too
            expire_reflog(repo, NOTES_REF)
    return _records_in(lost)


def _overwritten(repo: Repository) -> dict[str, list[bytes]]:
    lines: dict[str, list[bytes]] = {}
    for lost in reversed(find_overwritten_records(repo).values()):
        for key, more in lost.items():
            lines.setdefault(key, []).extend(more)
    return lines


def _records_in(lost: dict[str, list[bytes]]) -> int:
    return len({line for lines in lost.values() for line in lines})


def _to_be_had(repo: Repository) -> dict[str, set[str]]:
    """By remote, the objects of its notes, as last seen, that are missing here."""
    found = {}
    for name in remote_names(repo):
        if tip := RefExchange(transport_to(repo, name), repo.objects, NOTES_REF, join_notes).tip:
            found[name] = missing_objects(repo, tip)
    return found


def _redo(repo: Repository, notes: Fanout) -> FanoutChanges:
    """Each note that is missing for good, with the lines of all its versions that are left."""
    blobs = {blob for blob in notes.files() if _is_missing(repo, blob)}
    if not blobs or corrupt_files(repo, blobs):
        return {}
    blobs = blobs.difference(*_to_be_had(repo).values())
    return {
        key: (FILE, notes.objects.write("blob", _what_is_left(repo, key)))
        for key in notes.all_keys()
        if not blobs.isdisjoint(notes.get(key))
    }


def _is_missing(repo: Repository, blob: str) -> bool:
    try:
        return not repo.objects.read(blob, repo.objects.size_guard)
    except ObjectTooLarge:
        return False


def _what_is_left(repo: Repository, key: str) -> bytes:
    folders = [key[at : at + 2] for at in range(0, 2 * DEPTH, 2)]
    paths = ["/".join([*folders[:depth], key[2 * depth :]]) for depth in range(DEPTH + 1)]
    commits = commits_changing(repo, NOTES_REF, paths)
    versions = (Fanout.load(repo.objects, one).get(key) for one in (*commits, NOTES_REF))
    blobs = dict.fromkeys(blob for version in versions for blob in version)
    left = filter(None, (repo.objects.read(blob, repo.objects.size_guard) for blob in blobs))
    return b"".join(dict.fromkeys(line + b"\n" for one in left for line in split_lines(one.data)))
