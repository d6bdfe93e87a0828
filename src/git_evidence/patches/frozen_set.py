"""A frozen set: the files and the command that a patch is asked for, as a JSON document."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from git_evidence.bundles.receipt_json import SHA256, manifest_hash
from git_evidence.model.errors import EvidenceError
from git_evidence.model.paths import is_plain_path
from git_evidence.model.policy import Check
from git_evidence.model.policy_file import (
    PolicyError,
    check_from_spec,
    recorded_timeout,
)
from git_evidence.model.records import Record, is_object_id

NAME = "frozen.json"  # of the artifact


class FrozenSet(NamedTuple):
    check: Check
    files: Mapping[str, str]  # their hashes, by their paths from the root
    new: Sequence[str] = ()  # frozen as absent
    tree: str | None = None  # the snapshot, where the whole of it was frozen
    exit_code: int | None = None  # of the command, before any patch
    receipt: str | None = None  # of that run
    id: str | None = None  # of the record

    @property
    def tree_sha256(self) -> str:
        return manifest_hash(self.files)


def command_of(check: Check) -> list[str]:
    return ["sh", "-c", check.run] if isinstance(check.run, str) else list(check.run)


def document_of(frozen: FrozenSet) -> dict[str, Any]:
    check = frozen.check
    return {
        "command": command_of(check),
        "files": [{"path": path, "sha256": frozen.files[path]} for path in sorted(frozen.files)],
        "tree_sha256": frozen.tree_sha256,
        "new": sorted(frozen.new),
        "tree": frozen.tree,
        "check": check.name,
        "spec": check.spec,
        "timeout": check.timeout,
        "exit_code": frozen.exit_code,
        "receipt": frozen.receipt,
        **({"id": frozen.id} if frozen.id else {}),
    }


def frozen_from(document: Mapping[str, Any]) -> FrozenSet:
    """Only `command`, `files` and `tree_sha256` are needed. An error's words follow its name."""
    fields = Record(b"", dict(document))
    new = [_path(path) for path in fields.strings("new")]
    tree = fields.text("tree")
    frozen = FrozenSet(
        _check(fields),
        _files(fields),
        new,
        tree if is_object_id(tree) else None,
        fields.integer("exit_code"),
        *(
            fields.text(key) if SHA256.fullmatch(fields.text(key)) else None
            for key in ("receipt", "id")
        ),
    )
    if frozen.tree_sha256 != fields.text("tree_sha256").strip().lower():
        raise EvidenceError("its tree_sha256 is not that of its files")
    return frozen


def _files(fields: Record) -> dict[str, str]:
    listed, entries = fields.get("files"), fields.entries("files")
    if not isinstance(listed, list) or len(entries) < len(listed):
        raise EvidenceError("its files must be a list, of a path and a sha256 each")
    files = {_path(one.text("path")): one.text("sha256").strip().lower() for one in entries}
    if odd := [path for path, digest in files.items() if not SHA256.fullmatch(digest)]:
        raise EvidenceError(f"its file {odd[0]} has no SHA-256")
    return files


def _path(path: str) -> str:
    if not is_plain_path(path):
        raise EvidenceError(f"its path '{path[:200]}' is not a plain one inside the tree")
    return path


def _check(fields: Record) -> Check:
    """`command` is what runs, whatever the rest says."""
    command = fields.get("command")
    try:
        plain = check_from_spec(None, {"run": command if isinstance(command, list) else []})
    except PolicyError:
        raise EvidenceError("its command must be a non-empty list of words") from None
    try:
        check = check_from_spec(fields.check, fields.get("spec")) if fields.get("spec") else plain
    except PolicyError as error:
        raise EvidenceError(f"its {error.problem}") from None
    if command_of(check) != command:
        check = check._replace(name=None, run=plain.run)
    for path in check.products:
        _path(path)
    return check._replace(timeout=recorded_timeout(fields))
