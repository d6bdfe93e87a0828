"""The outputs that a receipt stored, checked against their hashes."""

from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.paths import escapes_folder
from git_evidence.model.records import Receipt
from git_evidence.store.artifacts import read_artifact


class StoredOutput(NamedTuple):
    data: bytes
    executable: bool


def stored_output(repo: Repository, receipt: Receipt, path: str) -> StoredOutput | str:
    """The output as the command wrote it, or why it cannot be had."""
    artifacts, digest = receipt.artifacts, receipt.outputs[path]
    entry = artifacts.get(f"./{path}") or artifacts.get(path)
    if escapes_folder(path):
        return "lies outside the repository"
    if entry is None:
        return "was hashed, and not stored"
    if altered := entry.alterations:
        return f"was {altered} before it was stored"
    try:
        data = read_artifact(repo, entry.sha256)
    except EvidenceError:
        return "does not match its hash"
    if entry.sha256 != digest:
        return "is not the file that was stored"
    if data is None:
        return (
            "is not in this repository (never fetched, or pruned);"
            " git evidence sync --artifacts, or import, may bring it"
        )
    return StoredOutput(data, entry.executable)


def restore_problems(repo: Repository, receipt: Receipt) -> list[str]:
    found = ((path, stored_output(repo, receipt, path)) for path in receipt.outputs)
    return [f"{path} {why}" for path, why in found if isinstance(why, str)]
