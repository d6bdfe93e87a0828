"""Additions to files and to git's config, noted down so that they can be undone exactly."""

import json
import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from git_evidence.git.config import add_local_setting, append_include, remove_local_setting
from git_evidence.git.repository import Repository
from git_evidence.install.detection import MANIFEST, is_our_hook
from git_evidence.install.shims import is_unedited, with_checksum
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, evidence
from git_evidence.system.files import atomic_replacement


class InstallManifest:
    """Paths are noted relative to the git directory, so a repository may move."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._manifest = Path(repo.state_dir, MANIFEST)
        self._noted: list[list[str]] = []

    def begin(self) -> None:
        self._manifest.parent.mkdir(exist_ok=True)
        self._manifest.write_text(json.dumps(self._noted), "ascii")

    def folder(self, path: Path) -> None:
        if not path.is_dir():
            self.folder(path.parent)
            self._note("folder", self._relative(path))
            path.mkdir()

    def script(self, path: Path, content: bytes) -> None:
        self.folder(path.parent)
        self._note("script", self._relative(path))
        write_script(path, content)

    def link(self, path: Path, target: str) -> None:
        self._note("link", self._relative(path))
        path.symlink_to(target)

    def append(self, path: Path, text: str) -> None:
        self.folder(path.parent)
        if not path.exists():
            self._note("file", self._relative(path))
        elif path.read_bytes()[-1:] not in (b"", b"\n"):
            text = f"\n{text}"
        self._note("text", self._relative(path), text)
        with path.open("ab") as file:
            file.write(os.fsencode(text))

    def config(self, key: str, value: str) -> None:
        self._note("config", key, value)
        add_local_setting(self._repo, key, value)

    def include(self, path: str) -> None:
        """At the end of the config. Git would add it to an earlier section of that name."""
        self._note("config", "include.path", path)
        append_include(self._repo, path)

    def earlier(self) -> list[list[str]]:
        """What an earlier installation noted."""
        with suppress(ValueError, TypeError):
            noted = json.loads(self._manifest.read_bytes()) if self._manifest.exists() else []
            if all(len(one) in (2, 3) and all(isinstance(w, str) for w in one) for one in noted):
                return list(noted)
        raise EvidenceError(
            f"{self._manifest} is damaged",
            Hint(command("rm", str(self._manifest)).then(evidence("install"))),
        )

    def undo_all(self) -> bool:
        """Undoes what an earlier installation noted. False if there was none."""
        if not self._manifest.exists():
            return False
        for entry in reversed(self.earlier()):
            self._undo(*entry)
        self._manifest.unlink()
        with suppress(OSError):
            self._manifest.parent.rmdir()
        return True

    def _undo(self, kind: str, name: str, value: str = "") -> None:
        """Whatever someone has changed or added since stays."""
        path = Path(self._repo.common_dir, name)
        if kind == "config":
            remove_local_setting(self._repo, name, value)
        elif kind == "folder" and path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif kind == "text" and path.is_file():
            before, _, after = path.read_bytes().rpartition(os.fsencode(value))
            joint = b"\n" if before and after and value.startswith("\n") else b""
            path.write_bytes(before + joint + after)
        elif (
            (kind == "script" and is_our_hook(path) and is_unedited(path))
            or (kind == "link" and path.is_symlink())
            or (kind == "file" and path.is_file() and not path.stat().st_size)
        ):
            path.unlink()

    def _note(self, *entry: str) -> None:
        self._noted.append(list(entry))
        self.begin()

    def _relative(self, path: Path) -> str:
        return os.path.relpath(path, self._repo.common_dir)


def write_script(path: Path, content: bytes) -> None:
    with atomic_replacement(path) as draft:
        draft.write_bytes(with_checksum(content))
        draft.chmod(0o755)


def set_aside(path: Path) -> Path:
    """Renames what is not ours to delete, and gives its new path."""
    spares = (path.with_name(f"{path.name}.saved-{number}") for number in count(1))
    return path.rename(next(spare for spare in spares if not os.path.lexists(spare)))
