"""Keeps a run's receipt in a journal file until it is in the notes, so that no crash loses a run.

Each run holds a lock on its own journal. The last whole line is the run's receipt so far, which at
first says `unfinished`. If the process dies, the system releases the lock, and the next command
files that line.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.records import Receipt, parse_record
from git_evidence.store.notes import file_record
from git_evidence.system.locks import lock_exclusive, try_lock_shared

RESERVED_BYTES = 8192


@contextmanager
def open_journal(repo: Repository, unfinished: Receipt) -> Iterator[Callable[[Receipt], None]]:
    """Start a run's journal, and yield a function that replaces the receipt in it.

    The last receipt is filed when the block ends. After an exception, the next command files it.
    """
    os.makedirs(repo.journal_dir, exist_ok=True)
    path = os.path.join(repo.journal_dir, unfinished.id)
    with open(path, "x+b") as file:
        lock_exclusive(file)
        repo.set_permissions(path)

        def replace_receipt(receipt: Receipt) -> None:
            file.write(receipt.line + b"\n")
            file.flush()

        replace_receipt(unfinished)
        # Reserve space for later lines, so that a check which fills the disk is still recorded.
        end = file.tell()
        file.write(b" " * (2 * end + RESERVED_BYTES))
        file.seek(end)
        yield replace_receipt
        try:
            _file_and_remove(repo, path, file)
        except EvidenceError as error:
            reassurance = "the receipt is kept, and the next command will file it"
            raise EvidenceError(f"{error.message} ({reassurance})", error.hint) from None


def file_abandoned_journals(repo: Repository) -> None:
    """File the receipts in the journals of runs that died."""
    for path in _started_journals(repo):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            # The lock is shared so that a second reader files the receipt too, instead of judging
            # without it.
            if try_lock_shared(file):
                _file_and_remove(repo, path, file)


def journaled_receipts(repo: Repository) -> Iterator[Receipt]:
    """Yield the last receipt in each journal, whether its run is in progress or dead."""
    for path in _started_journals(repo):
        with suppress(FileNotFoundError), open(path, "rb") as file:
            yield from _read_receipts(file)[-1:]


def _started_journals(repo: Repository) -> list[str]:
    """List the journals but the empty ones, whose runs have yet to lock them and let others in."""
    paths = []
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(repo.journal_dir)):
            with suppress(FileNotFoundError):
                if not entry.is_file() or entry.stat().st_size:
                    paths.append(entry.path)
    return paths


def _read_receipts(file: BinaryIO) -> list[Receipt]:
    file.seek(0)
    records = (parse_record(line.strip()) for line in file)
    return [record for record in records if isinstance(record, Receipt)]


def _file_and_remove(repo: Repository, path: str, file: BinaryIO) -> None:
    """File a journal's last receipt, and remove the journal."""
    from git_evidence.store.local_records import register_local_record  # spares most pushes

    if receipts := _read_receipts(file):
        file_record(repo, receipts[-1])
        register_local_record(repo, receipts[-1])
    with suppress(FileNotFoundError):
        os.unlink(path)
