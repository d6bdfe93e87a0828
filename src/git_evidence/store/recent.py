"""Where this repository's latest receipts are filed. A shortcut: no verdict depends on it."""

import os

from git_evidence.git.repository import Repository
from git_evidence.model.record import Record
from git_evidence.store.notes import Notes

WINDOW = 4096  # bytes read from the end: some 30 runs


def remember(repo: Repository, receipt: Record) -> None:
    with open(_path(repo), "ab") as file:
        file.write(f"{receipt.id} {receipt.subject}\n".encode())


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


def _path(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "recent")
