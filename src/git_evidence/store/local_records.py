"""Keeps the list of the records that were created in this repository, in `.git/evidence/recent`.

Anyone can write a note that names our host, so only this list says which records are ours to
sign. No verdict depends on it.

A receipt's line is `ID SUBJECT`. Any other record's line is `ID SUBJECT KIND WORKTREE`.
"""

import os
from collections.abc import Iterable, Iterator, Set

from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.note import Kind
from git_evidence.model.records import Receipt, Record
from git_evidence.store.notes import Notes, TolerantNotes

TAIL_BYTES = 1 << 16  # how much of the list's end is searched for recent receipts
MAX_RECENT_RECEIPTS = 38


def register_local_record(repo: Repository, record: Record) -> None:
    """Append a record to the list."""
    os.makedirs(repo.state_dir, exist_ok=True)
    with shared_lock(repo), open(_list_path(repo), "ab") as file:
        repo.set_permissions(file.name)
        suffix = "" if isinstance(record, Receipt) else f" {record.kind} {_worktree_id(repo)}"
        file.write(f"{record.id} {record.subject}{suffix}\n".encode())


def unregister_local_records(repo: Repository, ids: Set[str]) -> None:
    """Remove records from the list. The caller must hold the repository's exclusive lock."""
    path = _list_path(repo)
    lines = _read_list(repo).splitlines(keepends=True)
    kept = [line for line in lines if os.fsdecode(line.partition(b" ")[0]) not in ids]
    if kept != lines:
        with open(temporary_path := f"{path}.new", "wb") as file:
            file.writelines(kept)
            os.chmod(temporary_path, os.stat(path).st_mode)
        os.replace(temporary_path, path)


def recent_receipts(repo: Repository, notes: Notes) -> list[Receipt]:
    """Return the latest receipts that were created in this repository, newest first."""
    try:
        with open(_list_path(repo), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - TAIL_BYTES))
            entries = [line.split(" ") for line in os.fsdecode(file.read()).splitlines()]
    except FileNotFoundError:
        return []
    runs = [fields for fields in entries if len(fields) == 2][-MAX_RECENT_RECEIPTS:]
    note = TolerantNotes(notes).on(*{subject for _, subject in runs})
    by_id = {receipt.id: receipt for receipt in note.receipts}
    return [by_id[receipt_id] for receipt_id, _ in reversed(runs) if receipt_id in by_id]


def latest_local_records(repo: Repository, notes: Notes, kind: type[Kind]) -> Iterator[Kind]:
    """Yield this worktree's records of one kind, newest first. It does not work for receipts."""
    worktree_id = _worktree_id(repo)
    for fields in map(str.split, reversed(os.fsdecode(_read_list(repo)).splitlines())):
        if fields[2:] == [kind.KIND, worktree_id]:
            record_id, subject = fields[:2]
            records = TolerantNotes(notes).on(subject).of_kind(kind)
            yield from (record for record in records if record.id == record_id)


def created_locally(repo: Repository, records: Iterable[Kind]) -> list[Kind]:
    """Return those of the records that were created in this repository, oldest first."""
    listing = _read_list(repo)
    offsets = {record: listing.find(f"{record.id} ".encode()) for record in records}
    return sorted((record for record in offsets if offsets[record] >= 0), key=offsets.__getitem__)


def _read_list(repo: Repository) -> bytes:
    try:
        with open(_list_path(repo), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _worktree_id(repo: Repository) -> str:
    """Return a word without spaces that tells this worktree from the repository's others."""
    return os.fsencode(os.path.relpath(repo.git_dir, repo.common_dir)).hex()


def _list_path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "recent")
