"""Writes a receipt's stored outputs back."""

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


class Restored(NamedTuple):
    written: list[str]
    unchanged: list[str]  # they were there, as stored
    not_restorable: dict[str, str]  # why, by path


def restore(repo: Repository, receipt: Receipt, to: str | None, force: bool) -> Restored:
    """It writes nothing unless every path is safe, and free or to be overwritten."""
    folder = Path(repo.root if to is None else to).resolve()
    places = {path: _place(folder, path, receipt) for path in receipt.outputs}
    found = {path: stored_output(repo, receipt, path) for path in places}
    whole = {path: output for path, output in found.items() if isinstance(output, StoredOutput)}
    unchanged = [path for path, output in whole.items() if _holds(places[path], output)]
    to_write = [path for path in whole if path not in unchanged]
    _check_the_way({path: places[path] for path in to_write})
    if not force and (taken := [path for path in to_write if os.path.lexists(places[path])]):
        again = evidence("restore", receipt.short_id, *(["--to", to] if to else []), "--force")
        raise EvidenceError(
            f"nothing was restored, since it would overwrite {join_truncated(taken)}",
            Hint(again),
        )
    for path in to_write:
        _write(places[path], whole[path])
    return Restored(to_write, unchanged, {p: w for p, w in found.items() if isinstance(w, str)})


def _place(folder: Path, path: str, receipt: Receipt) -> Path:
    """A link in its place is replaced, not written through."""
    named = folder / ("." if escapes_folder(path) else path)
    place = Path(os.path.realpath(named.parent), named.name)
    ends = (place, Path(os.path.realpath(place)))
    if any(end == folder or escapes_folder(os.path.relpath(end, folder)) for end in ends):
        raise EvidenceError(
            f"nothing was restored: {path} leads outside {folder}, or into .git",
            Hint(evidence("cat", receipt.short_id), "to print a stored file"),
        )
    return place


def _holds(place: Path, output: StoredOutput) -> bool:
    if not (place.is_file() and place.stat().st_size == len(output.data)):
        return False
    return place.read_bytes() == output.data and (
        os.access(place, os.X_OK) or not output.executable
    )


def _check_the_way(places: dict[str, Path]) -> None:
    """Not even --force removes a folder, or a file that is no output."""
    files = set(places.values())
    for path, place in places.items():
        above = (p for p in place.parents if p in files or (os.path.lexists(p) and not p.is_dir()))
        if obstacle := place if place.is_dir() else next(above, None):
            raise EvidenceError(
                f"nothing was restored: {obstacle} is in the way of {path}",
                Hint(advice="move it, or name another folder with --to"),
            )


def _write(place: Path, output: StoredOutput) -> None:
    """Whole or not at all, and never through a hard link."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with atomic_replacement(place, 0o777 if output.executable else 0o666) as draft:
        draft.write_bytes(output.data)
