"""A frozen set: the files and the command that a patch is asked for, as a JSON document."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from git_evidence.bundles.receipt_json import SHA256, manifest_hash
from git_evidence.model.errors import EvidenceError
from git_evidence.model.fields import JsonObject, field
from git_evidence.model.paths import is_plain_path
from git_evidence.model.policy import Check
from git_evidence.model.policy_file import (
    MAX_TIMEOUT,
    PolicyError,
    check_from_spec,
)
from git_evidence.model.record_parts import FileHash
from git_evidence.model.records import is_object_id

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


class FrozenDocument(JsonObject):
    """A frozen set as JSON: the `frozen.json` artifact, and the file that `freeze -o` writes."""

    command: Sequence[str]
    files: Sequence[FileHash]
    tree_sha256: str
    new: Sequence[str]
    tree: str | None
    check: str | None
    spec: Mapping[str, object]
    timeout: float | None
    exit_code: int | None
    receipt: str | None
    id: str | None = field(default=None, omit_default=True)

    @classmethod
    def of(cls, frozen: FrozenSet) -> Self:
        return cls(
            command=command_of(frozen.check),
            files=[FileHash(path=path, sha256=frozen.files[path]) for path in sorted(frozen.files)],
            tree_sha256=frozen.tree_sha256,
            new=sorted(frozen.new),
            tree=frozen.tree,
            check=frozen.check.name,
            spec=frozen.check.spec,
            timeout=frozen.check.timeout,
            exit_code=frozen.exit_code,
            receipt=frozen.receipt,
            id=frozen.id,
        )


def document_of(frozen: FrozenSet) -> dict[str, Any]:
    return FrozenDocument.of(frozen).json


def frozen_from(json: Mapping[str, Any]) -> FrozenSet:
    """Only `command`, `files` and `tree_sha256` are needed. An error's words follow its name."""
    document = FrozenDocument.from_json(dict(json))
    new = [_path(path) for path in document.new]
    frozen = FrozenSet(
        check=_check(document),
        files=_files(document),
        new=new,
        tree=document.tree if is_object_id(document.tree or "") else None,
        exit_code=document.exit_code,
        receipt=document.receipt if SHA256.fullmatch(document.receipt or "") else None,
        id=document.id if SHA256.fullmatch(document.id or "") else None,
    )
    if frozen.tree_sha256 != document.tree_sha256.strip().lower():
        raise EvidenceError("its tree_sha256 is not that of its files")
    return frozen


def _files(document: FrozenDocument) -> dict[str, str]:
    listed = document.json.get("files")  # the typed field would skip a malformed entry
    if not isinstance(listed, list) or len(document.files) < len(listed):
        raise EvidenceError("its files must be a list, of a path and a sha256 each")
    files = {_path(file.path): file.sha256.strip().lower() for file in document.files}
    if odd := [path for path, digest in files.items() if not SHA256.fullmatch(digest)]:
        raise EvidenceError(f"its file {odd[0]} has no SHA-256")
    return files


def _path(path: str) -> str:
    if not is_plain_path(path):
        raise EvidenceError(f"its path '{path[:200]}' is not a plain one inside the tree")
    return path


def _check(document: FrozenDocument) -> Check:
    """`command` is what runs, whatever the rest says."""
    # The typed fields would hide a malformed value, which must be an error here.
    command, spec = document.json.get("command"), document.json.get("spec")
    try:
        plain = check_from_spec(None, {"run": command if isinstance(command, list) else []})
    except PolicyError:
        raise EvidenceError("its command must be a non-empty list of words") from None
    try:
        check = check_from_spec(document.check, spec) if spec else plain
    except PolicyError as error:
        raise EvidenceError(f"its {error.problem}") from None
    if command_of(check) != command:
        check = check._replace(name=None, run=plain.run)
    for path in check.products:
        _path(path)
    timeout = document.timeout or 0
    return check._replace(timeout=timeout if 0 < timeout <= MAX_TIMEOUT else None)
