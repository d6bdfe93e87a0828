"""Reads the outputs that a receipt stored, and checks them against their hashes."""

from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import evidence
from git_evidence.model.paths import escapes_folder
from git_evidence.model.records import Receipt
from git_evidence.store.artifacts import read_artifact


class StoredOutput(NamedTuple):
    data: bytes
    executable: bool


def stored_output(repo: Repository, receipt: Receipt, path: str) -> StoredOutput | str:
    """Return an output exactly as the command wrote it, or the reason why it cannot be restored.

    A reason is worded to follow the path, as in "dist/app was hashed, and not stored".
    """
    artifacts, digest = receipt.artifacts, receipt.outputs[path]
    artifact = artifacts.get(f"./{path}") or artifacts.get(path)
    if escapes_folder(path):
        return "lies outside the repository"
    if artifact is None:
        return "was hashed, and not stored"
    if artifact.alterations:
        return f"was {artifact.alterations} before it was stored"
    try:
        data = read_artifact(repo, artifact.sha256)
    except EvidenceError:
        return "does not match its hash"
    if artifact.sha256 != digest:
        return "is not the file that was stored"
    if data is None:
        return (
            "is not in this repository (never fetched, or pruned);"
            f" {evidence('sync', '--artifacts')}, or import, may bring it"
        )
    return StoredOutput(data, artifact.executable)


def restore_problems(repo: Repository, receipt: Receipt) -> list[str]:
    """Return a sentence for each of the receipt's outputs that cannot be restored."""
    results = ((path, stored_output(repo, receipt, path)) for path in receipt.outputs)
    return [f"{path} {result}" for path, result in results if isinstance(result, str)]
