"""The records that were made in this repository, and where they are filed.

Anyone can write a note that names our host, so only this list says which records are ours to
sign. No verdict depends on it.
"""

import os
from collections.abc import Iterable

from git_evidence.git.repository import Repository
from git_evidence.model.record import Record
from git_evidence.store.notes import Notes

WINDOW = 4096  # bytes read from the end: some 30 runs


def remember(repo: Repository, record: Record) -> None:
    os.makedirs(repo.state_dir, exist_ok=True)
    with open(_path(repo), "ab") as file:
        file.write(f"{record.id} {record.subject}\n".encode())


def recent_receipts(repo: Repository, notes: Notes) -> list[Record]:
    """Newest first."""
    try:
        with open(_path(repo), "rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - WINDOW))
            lines = [line.partition(" ") for line in os.fsdecode(file.read()).splitlines()]
    except FileNotFoundError:
        return []
    by_id = {r.id: r for r in notes.on(*{subject for _, _, subject in lines}).receipts}
    return [by_id[receipt_id] for receipt_id, _, _ in reversed(lines) if receipt_id in by_id]


def made_here(repo: Repository, records: Iterable[Record]) -> list[Record]:
    try:
        with open(_path(repo), "rb") as file:
            listed = file.read()
    except FileNotFoundError:
        return []
    return [record for record in records if f"{record.id} ".encode() in listed]


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "recent")
