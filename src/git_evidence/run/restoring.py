"""Writes a receipt's stored outputs back to disk."""

import os
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.paths import escapes_folder
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import Receipt
from git_evidence.store.outputs import StoredOutput, stored_output
from git_evidence.system.files import atomic_replacement


class RestoreResult(NamedTuple):
    written: list[str]
    unchanged: list[str]  # already on disk, exactly as stored
    not_restorable: dict[str, str]  # the reason, by path


def restore(repo: Repository, receipt: Receipt, to: str | None, force: bool) -> RestoreResult:
    """Write the receipt's outputs into the folder `to`, or into the worktree.

    Nothing is written if any path is unsafe, or is taken and `force` is not set.
    """
    folder = Path(repo.root if to is None else to).resolve()
    destinations = {path: _destination(folder, path, receipt) for path in receipt.outputs}
    outputs: dict[str, StoredOutput] = {}
    not_restorable: dict[str, str] = {}
    for path in destinations:
        output_or_reason = stored_output(repo, receipt, path)
        if isinstance(output_or_reason, StoredOutput):
            outputs[path] = output_or_reason
        else:
            not_restorable[path] = output_or_reason
    unchanged = [path for path in outputs if _is_up_to_date(destinations[path], outputs[path])]
    to_write = {path: destinations[path] for path in outputs if path not in unchanged}
    _require_no_obstacles(to_write)
    if not force and (taken := [path for path in to_write if os.path.lexists(to_write[path])]):
        raise EvidenceError(
            f"nothing was restored, since it would overwrite {join_truncated(taken)}",
            Hint(evidence("restore", receipt.short_id, *(["--to", to] if to else []), "--force")),
        )
    for path, destination in to_write.items():
        _write(destination, outputs[path])
    return RestoreResult(list(to_write), unchanged, not_restorable)


def _destination(folder: Path, path: str, receipt: Receipt) -> Path:
    """Return where to write an output. Raises if that is outside `folder`, or inside .git.

    The last component is not resolved, so a symbolic link there is replaced, not written through.
    """
    unresolved = folder / ("." if escapes_folder(path) else path)
    destination = Path(os.path.realpath(unresolved.parent), unresolved.name)
    for candidate in (destination, Path(os.path.realpath(destination))):
        if candidate == folder or escapes_folder(os.path.relpath(candidate, folder)):
            raise EvidenceError(
                f"nothing was restored: {path} leads outside {folder}, or into .git",
                Hint(evidence("cat", receipt.short_id, "--", path), "to print the stored file"),
            )
    return destination


def _is_up_to_date(destination: Path, output: StoredOutput) -> bool:
    return (
        destination.is_file()
        and destination.stat().st_size == len(output.data)
        and destination.read_bytes() == output.data
        and (os.access(destination, os.X_OK) or not output.executable)
    )


def _require_no_obstacles(destinations: dict[str, Path]) -> None:
    """Raise if a folder stands where an output goes, or a file where its parent folder goes.

    Not even --force removes a folder, or a file that is not an output.
    """
    files = set(destinations.values())
    for path, destination in destinations.items():
        files_above = (
            parent
            for parent in destination.parents
            if parent in files or (os.path.lexists(parent) and not parent.is_dir())
        )
        if obstacle := destination if destination.is_dir() else next(files_above, None):
            raise EvidenceError(
                f"nothing was restored: {obstacle} is in the way of {path}",
                Hint(advice="move it, or name another folder with --to"),
            )


def _write(destination: Path, output: StoredOutput) -> None:
    """Replace the file atomically, which also avoids writing through a hard link."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    with atomic_replacement(destination, 0o777 if output.executable else 0o666) as temporary:
        temporary.write_bytes(output.data)
