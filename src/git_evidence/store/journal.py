"""Receipts that are not in the notes yet, so that no way of dying loses a run.

A run holds a lock on a file of its own, whose last whole line is its receipt so far: at first
one that says `unfinished`. The system drops the lock when the process dies, and whoever comes
next files that line.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import Receipt, parse_record
from git_evidence.store.local_records import register_local_record
from git_evidence.store.notes import file_record
from git_evidence.system.locks import lock_exclusive, try_lock_shared

SPARE = 8192  # bytes


@contextmanager
def open_journal(repo: Repository, unfinished: Receipt) -> Iterator[Callable[[Receipt], None]]:
    """Gives a function that replaces the receipt, and files the last one on leaving."""
    os.makedirs(_folder(repo), exist_ok=True)
    path = os.path.join(_folder(repo), unfinished.id)
    with open(path, "x+b") as file:
        lock_exclusive(file)

        def replace(receipt: Receipt) -> None:
            file.write(receipt.line + b"\n")
            file.flush()

        replace(unfinished)
        # Room for the lines to come, so that a check which fills the disk still gets its failure.
        end = file.tell()
        file.write(b" " * (2 * end + SPARE))
        file.seek(end)
        yield replace
        try:
            _settle(repo, path, file)
        except EvidenceError as error:
            kept = "the receipt is kept, and the next command will file it"
            raise EvidenceError(f"{error.message} ({kept})", error.hint) from None


def file_abandoned_journals(repo: Repository) -> None:
    """Files what dead runs left."""
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(_folder(repo))):
            with suppress(FileNotFoundError), open(entry.path, "rb") as file:
                # An empty file's run may be about to lock it. Readers share the lock, so that
                # none of them judges before the receipt is filed.
                if entry.stat().st_size and try_lock_shared(file):
                    _settle(repo, entry.path, file)


def journaled_receipts(repo: Repository) -> Iterator[Receipt]:
    """The receipts so far of runs that are in progress, or dead."""
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(_folder(repo))):
            with suppress(FileNotFoundError), open(entry.path, "rb") as file:
                yield from _receipts(file)[-1:]


def _receipts(file: BinaryIO) -> list[Receipt]:
    file.seek(0)
    records = (parse_record(line.strip()) for line in file)
    return [record for record in records if isinstance(record, Receipt)]


def _settle(repo: Repository, path: str, file: BinaryIO) -> None:
    if receipts := _receipts(file):
        file_record(repo, receipts[-1])
        register_local_record(repo, receipts[-1])
    with suppress(FileNotFoundError):
        os.unlink(path)


def _folder(repo: Repository) -> str:
    return os.path.join(repo.state_dir, "running")
