"""Changes files and git's config, and records each change so that it can be undone exactly."""

import json
import os
from contextlib import suppress
from enum import StrEnum
from itertools import count
from pathlib import Path

from git_evidence.git.config import add_local_setting, append_include, remove_local_setting
from git_evidence.git.repository import Repository
from git_evidence.install.detection import MANIFEST, is_our_hook
from git_evidence.install.shims import is_unedited, with_checksum
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, evidence
from git_evidence.system.files import atomic_replacement


class ChangeKind(StrEnum):
    """The first word of a manifest entry. A path or a key follows, and for some kinds a value."""

    FOLDER = "folder"
    SCRIPT = "script"
    LINK = "link"
    FILE = "file"  # created in order to append text to it
    TEXT = "text"
    CONFIG = "config"


class InstallManifest:
    """Makes the changes of one installation, and lists each one on disk before making it.

    Paths are recorded relative to the git directory, so that the repository can be moved.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._path = Path(repo.state_dir, MANIFEST)
        self._entries: list[list[str]] = []

    def save(self) -> None:
        self._path.parent.mkdir(exist_ok=True)
        self._path.write_text(json.dumps(self._entries), "ascii")
        self._repo.set_permissions(self._path)

    def make_folder(self, path: Path) -> None:
        if not path.is_dir():
            self.make_folder(path.parent)
            self._record(ChangeKind.FOLDER, self._relative(path))
            path.mkdir()
            self._repo.set_permissions(path)

    def add_script(self, path: Path, content: bytes) -> None:
        self.make_folder(path.parent)
        self._record(ChangeKind.SCRIPT, self._relative(path))
        write_script(path, content)
        self._repo.set_permissions(path)

    def add_link(self, path: Path, target: str) -> None:
        self._record(ChangeKind.LINK, self._relative(path))
        path.symlink_to(target)

    def append_text(self, path: Path, text: str) -> None:
        """Append text to a file, starting on a new line. A missing file is created."""
        self.make_folder(path.parent)
        if not path.exists():
            self._record(ChangeKind.FILE, self._relative(path))
        elif path.read_bytes()[-1:] not in (b"", b"\n"):
            text = f"\n{text}"
        self._record(ChangeKind.TEXT, self._relative(path), text)
        with path.open("ab") as file:
            file.write(os.fsencode(text))
        self._repo.set_permissions(path)

    def add_setting(self, key: str, value: str) -> None:
        self._record(ChangeKind.CONFIG, key, value)
        add_local_setting(self._repo, key, value)

    def add_include(self, path: str) -> None:
        """Include a file at the end of the repository's config, where it takes precedence."""
        self._record(ChangeKind.CONFIG, "include.path", path)
        append_include(self._repo, path)

    def read_entries(self) -> list[list[str]]:
        """Return the entries that an earlier installation recorded. Raises if they are damaged."""
        with suppress(ValueError, TypeError):
            entries = json.loads(self._path.read_bytes()) if self._path.exists() else []
            if all(
                len(entry) in (2, 3) and all(isinstance(word, str) for word in entry)
                for entry in entries
            ):
                return list(entries)
        raise EvidenceError(
            f"{self._path} is damaged",
            Hint(command("rm", str(self._path)).then(evidence("install"))),
        )

    def undo_all(self) -> bool:
        """Undo an earlier installation, and return whether there was one."""
        if not self._path.exists():
            return False
        for entry in reversed(self.read_entries()):
            self._undo(*entry)
        self._path.unlink()
        with suppress(OSError):
            self._path.parent.rmdir()
        return True

    def _undo(self, kind: str, name: str, value: str = "") -> None:
        """Undo one change, but keep whatever someone has edited or added since."""
        path = Path(self._repo.common_dir, name)
        if kind == ChangeKind.CONFIG:
            remove_local_setting(self._repo, name, value)
        elif kind == ChangeKind.FOLDER and path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif kind == ChangeKind.TEXT and path.is_file():
            before, _, after = path.read_bytes().rpartition(os.fsencode(value))
            separator = b"\n" if before and after and value.startswith("\n") else b""
            path.write_bytes(before + separator + after)
        elif (
            (kind == ChangeKind.SCRIPT and is_our_hook(path) and is_unedited(path))
            or (kind == ChangeKind.LINK and path.is_symlink())
            or (kind == ChangeKind.FILE and path.is_file() and not path.stat().st_size)
        ):
            path.unlink()

    def _record(self, *entry: str) -> None:
        self._entries.append(list(entry))
        self.save()

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self._repo.common_dir)


def write_script(path: Path, content: bytes) -> None:
    """Write an executable script atomically, with its checksum in the last line."""
    with atomic_replacement(path) as temporary:
        temporary.write_bytes(with_checksum(content))
        temporary.chmod(0o755)


def set_aside(path: Path) -> Path:
    """Rename a path that we must not delete to `NAME.saved-N`, and return the new path."""
    candidates = (path.with_name(f"{path.name}.saved-{number}") for number in count(1))
    unused = next(candidate for candidate in candidates if not os.path.lexists(candidate))
    return path.rename(unused)
