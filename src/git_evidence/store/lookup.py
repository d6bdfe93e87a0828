"""Finds a receipt by its id, and reads one of its artifacts."""

import posixpath
import re

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import SHORT_ID_LENGTH, Freeze, Receipt, Record
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.local_records import created_locally, recent_receipts
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes

SHOW_HINT = Hint(evidence("show"))


def find_record(repo: Repository, given: str) -> Record:
    prefix = given.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise EvidenceError(
            f"'{given}' is not an id, which is 4 to 64 hexadecimal digits", SHOW_HINT
        )
    found = records_with_prefix(repo, prefix)
    if not found:
        raise EvidenceError(f"no receipt's id starts with {prefix}", SHOW_HINT)
    if len(found) > 1:
        ids = sorted(record.id[: len(prefix) + SHORT_ID_LENGTH] for record in found)
        raise EvidenceError(
            f"the id {prefix} is ambiguous: {join_truncated(ids)}", Hint(advice="give more of it")
        )
    return found.pop()


def find_receipt(repo: Repository, given: str) -> Receipt:
    if not isinstance(record := find_record(repo, given), Receipt):
        raise EvidenceError(f"{given} is a {record.kind[:40]}, not a receipt", SHOW_HINT)
    return record


def records_with_prefix(repo: Repository, prefix: str) -> set[Record]:
    notes = current_notes(repo)
    near = recent_receipts(repo, notes) if len(prefix) >= SHORT_ID_LENGTH else []
    found: set[Record] = {record for record in near if record.id.startswith(prefix)}
    return found or set(Notes(repo.bulk_objects).search(prefix))


def read_named_artifact(repo: Repository, record: Record, name: str) -> tuple[bytes, str]:
    """The stored bytes, and the ways in which they differ from what was written."""
    stored = record.artifacts
    directory = record.spec.dir if isinstance(record, Receipt) else ""
    in_its_directory = posixpath.normpath(posixpath.join(directory, name))
    short = record.short_id
    entry = stored.get(name) or stored.get(posixpath.normpath(name)) or stored.get(in_its_directory)
    if entry is None:
        raise EvidenceError(
            f"{short} stored no '{name}'; it has {join_truncated(list(stored), 10) or 'no artifacts'}",
            Hint(evidence("cat", short, next(iter(stored)))) if stored else None,
        )
    data = read_artifact(repo, entry.sha256)
    if data is None:
        raise _absent(repo, record, name, entry.secret)
    return data, entry.alterations


def _absent(repo: Repository, record: Record, name: str, is_secret: bool) -> EvidenceError:
    short = record.short_id
    absent = f"{name} of {short} is not in this repository"
    if created_locally(repo, [record]):
        if isinstance(record, Receipt):
            hint = Hint(evidence("replay", short))
        elif isinstance(record, Freeze):
            hint = Hint(evidence("freeze", "--check", "NAME"))
        else:
            hint = Hint(evidence("sync", "--artifacts"), "if it was published")
        return EvidenceError(
            f"{absent} any more; prune drops old and damaged artifacts",
            hint,
        )
    return EvidenceError(
        f"{absent}; artifacts stay where the check ran, until they are pruned",
        Hint(advice="it holds a secret, and stays where it was stored")
        if is_secret
        else Hint(evidence("sync", "--artifacts"), "where it ran, and then here"),
    )
