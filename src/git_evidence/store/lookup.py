"""Finds a record by a prefix of its id, and reads its artifacts by name."""

import posixpath
import re

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import SHORT_ID_LENGTH, Freeze, Receipt, Record
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.local_records import created_locally, recent_receipts
from git_evidence.store.pending import current_notes

SHOW_HINT = Hint(evidence("show"))


def find_record(repo: Repository, typed_id: str) -> Record:
    """Return the record whose id starts as the user typed. Raises unless there is exactly one."""
    prefix = typed_id.strip().lower()
    if not re.fullmatch(r"[0-9a-f]{4,64}", prefix):
        raise EvidenceError(
            f"'{typed_id}' is not an id, which is 4 to 64 hexadecimal digits", SHOW_HINT
        )
    matches = records_with_prefix(repo, prefix)
    if not matches:
        raise EvidenceError(f"no receipt's id starts with {prefix}", SHOW_HINT)
    if len(matches) > 1:
        ids = sorted(record.id[: len(prefix) + SHORT_ID_LENGTH] for record in matches)
        raise EvidenceError(
            f"the id {prefix} is ambiguous: {join_truncated(ids)}", Hint(advice="give more of it")
        )
    return matches.pop()


def find_receipt(repo: Repository, typed_id: str) -> Receipt:
    """Return the record that `find_record` finds. Raises if it is not a receipt."""
    if not isinstance(record := find_record(repo, typed_id), Receipt):
        raise EvidenceError(f"{typed_id} is a {record.kind[:40]}, not a receipt", SHOW_HINT)
    return record


def records_with_prefix(repo: Repository, prefix: str) -> set[Record]:
    """Return the records whose ids start with the prefix.

    That takes reading every note, unless the prefix is at least a short id of a recent receipt.
    """
    notes = current_notes(repo)
    recent = recent_receipts(repo, notes) if len(prefix) >= SHORT_ID_LENGTH else []
    matches: set[Record] = {record for record in recent if record.id.startswith(prefix)}
    return matches or set(notes.search(prefix))


def read_named_artifact(repo: Repository, record: Record, name: str) -> tuple[bytes, str]:
    """Return an artifact's stored bytes, and how they were altered before they were stored.

    A path may be relative to the repository's root, or to the check's `dir`.
    """
    artifacts = record.artifacts
    check_dir = record.spec.dir if isinstance(record, Receipt) else ""
    artifact = (
        artifacts.get(name)
        or artifacts.get(posixpath.normpath(name))
        or artifacts.get(posixpath.normpath(posixpath.join(check_dir, name)))
    )
    if artifact is None:
        names = list(artifacts)
        available = join_truncated(names, 10) or "no artifacts"
        raise EvidenceError(
            f"{record.short_id} stored no '{name}'; it has {available}",
            Hint(evidence("cat", record.short_id, names[0])) if names else None,
        )
    data = read_artifact(repo, artifact.sha256)
    if data is None:
        raise _missing_artifact_error(repo, record, name, artifact.secret)
    return data, artifact.alterations


def _missing_artifact_error(
    repo: Repository, record: Record, name: str, is_secret: bool
) -> EvidenceError:
    """Return the error for an artifact that a record names and the repository lacks."""
    message = f"{name} of {record.short_id} is not in this repository"
    if created_locally(repo, [record]):
        if isinstance(record, Receipt):
            hint = Hint(evidence("replay", record.short_id))
        elif isinstance(record, Freeze):
            hint = Hint(evidence("freeze", "--check", "NAME"))
        else:
            hint = Hint(evidence("sync", "--artifacts"), "if it was published")
        return EvidenceError(f"{message} any more; prune drops old and damaged artifacts", hint)
    if is_secret:
        hint = Hint(advice="it holds a secret, and stays where it was stored")
    else:
        hint = Hint(evidence("sync", "--artifacts"), "where it ran, and then here")
    return EvidenceError(
        f"{message}; artifacts stay where the check ran, until they are pruned", hint
    )
