"""A frozen set: the files and the command that a patch is asked for, as a JSON document."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple, Self

from git_evidence.bundles.receipt_json import SHA256_PATTERN, manifest_hash
from git_evidence.model.errors import EvidenceError
from git_evidence.model.fields import JsonObject, field
from git_evidence.model.paths import is_plain_path
from git_evidence.model.policy import Check
from git_evidence.model.policy_file import MAX_TIMEOUT, PolicyError, check_from_spec
from git_evidence.model.record_parts import FileHash
from git_evidence.model.records import is_object_id

ARTIFACT_NAME = "frozen.json"


class FrozenSet(NamedTuple):
    check: Check
    files: Mapping[str, str]  # the SHA-256 of each file, by its path from the root
    new: Sequence[str] = ()  # paths that were absent, and that a patch may create
    tree: str | None = None  # the snapshot's id, if the whole snapshot was frozen
    exit_code: int | None = None  # of the command, before any patch
    receipt: str | None = None  # the id of that run's receipt
    id: str | None = None  # the id of the Freeze record
    stated_sha256: str | None = None  # its file's tree_sha256, over the paths as written there

    @property
    def tree_sha256(self) -> str:
        return self.stated_sha256 or manifest_hash(self.files)


def command_of(check: Check) -> list[str]:
    """Return the check's command as a list of words, with `sh -c` before a shell line."""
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
            tree_sha256=manifest_hash(frozen.files),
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
    """Parse a frozen set's JSON, which needs only `command`, `files` and `tree_sha256`.

    Raises EvidenceError, with a message that is worded to follow the name of the set.
    """
    document = FrozenDocument.from_json(dict(json))
    new = list(map(_normalized, document.new))
    as_written = _parse_files(document)
    files = {_normalized(path): digest for path, digest in as_written.items()}
    if twice := [path for path in as_written if files[_normalized(path)] != as_written[path]]:
        raise EvidenceError(f"its file {twice[0]} is listed twice, with two hashes")
    frozen = FrozenSet(
        check=_parse_check(document),
        files=files,
        new=new,
        tree=document.tree if is_object_id(document.tree or "") else None,
        exit_code=document.exit_code,
        receipt=document.receipt if SHA256_PATTERN.fullmatch(document.receipt or "") else None,
        id=document.id if SHA256_PATTERN.fullmatch(document.id or "") else None,
        stated_sha256=document.tree_sha256.strip().lower(),
    )
    if frozen.stated_sha256 not in (manifest_hash(as_written), manifest_hash(files)):
        raise EvidenceError("its tree_sha256 is not that of its files")
    return frozen


def _parse_files(document: FrozenDocument) -> dict[str, str]:
    listed = document.json.get("files")  # the typed field would skip a malformed entry
    if not isinstance(listed, list) or len(document.files) < len(listed):
        raise EvidenceError("its files must be a list, of a path and a sha256 each")
    files = {file.path: file.sha256.strip().lower() for file in document.files}
    if unhashed := [path for path, digest in files.items() if not SHA256_PATTERN.fullmatch(digest)]:
        raise EvidenceError(f"its file {_normalized(unhashed[0])} has no SHA-256")
    return files


def _normalized(path: str) -> str:
    """Return `parse.py` for `./parse.py`. Raises EvidenceError if the path leaves the tree."""
    return _require_plain_path(str(PurePosixPath(path)))


def _require_plain_path(path: str) -> str:
    if not is_plain_path(path):
        raise EvidenceError(f"its path '{path[:200]}' is not a plain one inside the tree")
    return path


def _parse_check(document: FrozenDocument) -> Check:
    """Return the set's check. If `spec` and `command` disagree, `command` is what runs."""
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
    for path in (path for one in (check, *check.needed_tables) for path in one.products):
        _require_plain_path(path)
    timeout = document.timeout or 0
    return check._replace(timeout=timeout if 0 < timeout <= MAX_TIMEOUT else None)
