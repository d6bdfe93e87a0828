"""The records that were made in this repository, and where they are filed.

Anyone can write a note that names our host, so only this list says which records are ours to
sign. No verdict depends on it.
"""

import os
from collections.abc import Iterable, Iterator, Set

from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.note import Kind
from git_evidence.model.records import Receipt, Record
from git_evidence.store.notes import Notes, TolerantNotes

WINDOW = 1 << 16  # bytes read from the end
RECEIPTS = 38  # that count as recent


def register_local_record(repo: Repository, record: Record) -> None:
    os.makedirs(repo.state_dir, exist_ok=True)
    with shared_lock(repo), open(_path(repo), "ab") as file:
        kind = "" if isinstance(record, Receipt) else f" {record.kind} {_worktree(repo)}"
        file.write(f"{record.id} {record.subject}{kind}\n".encode())


def unregister_local_records(repo: Repository, ids: Set[str]) -> None:
    """Only while nobody can add to the list."""
    lines = _listed(repo).splitlines(keepends=True)
    kept = [line for line in lines if os.fsdecode(line.partition(b" ")[0]) not in ids]
    if kept != lines:
        with open(draft := f"{_path(repo)}.new", "wb") as file:
            file.writelines(kept)
            os.chmod(draft, os.stat(_path(repo)).st_mode)
        os.replace(draft, _path(repo))


def recent_receipts(repo: Repository, notes: Notes) -> list[Receipt]:
    """Newest first."""
    try:
        with open(_path(repo), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - WINDOW))
            lines = [line.split(" ") for line in os.fsdecode(file.read()).splitlines()]
    except FileNotFoundError:
        return []
    runs = [words for words in lines if len(words) == 2][-RECEIPTS:]
    by_id = {r.id: r for r in TolerantNotes(notes).on(*{subject for _, subject in runs}).receipts}
    return [by_id[receipt_id] for receipt_id, _ in reversed(runs) if receipt_id in by_id]


def latest_local_records(repo: Repository, notes: Notes, kind: type[Kind]) -> Iterator[Kind]:
    """This worktree's records of a kind other than `run`, newest first."""
    own = _worktree(repo)
    for words in map(str.split, reversed(os.fsdecode(_listed(repo)).splitlines())):
        if words[2:] == [kind.KIND, own]:
            yield from (
                record
                for record in TolerantNotes(notes).on(words[1]).of_kind(kind)
                if record.id == words[0]
            )


def created_locally(repo: Repository, records: Iterable[Kind]) -> list[Kind]:
    """In the order in which they were made."""
    listed = _listed(repo)
    places = {record: listed.find(f"{record.id} ".encode()) for record in records}
    return sorted((record for record, at in places.items() if at >= 0), key=places.__getitem__)


def _listed(repo: Repository) -> bytes:
    try:
        with open(_path(repo), "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def _worktree(repo: Repository) -> str:
    return os.fsencode(os.path.relpath(repo.git_dir, repo.common_dir)).hex()


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "recent")
