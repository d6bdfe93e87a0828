"""Keeps why the last statuses were not posted, since the poster has no terminal to say it on."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.digest import sha256_of
from git_evidence.model.web_address import WebAddress
from git_evidence.system.checked_json import read_checked_json, write_checked_json
from git_evidence.system.locks import exclusive_folder_lock

MAX_PAUSE = 3600  # seconds. No forge's limit lasts longer, whatever a header says.


class LastFailure(NamedTuple):
    cause: str
    not_before: float  # the forge asked for no request until this time

    @property
    def seconds_left(self) -> float:
        return max(0, self.not_before - time.time())


class FailureFile:
    """The last failure for one repository on a forge. All of the clone's posters share it."""

    def __init__(self, repo: Repository, web: WebAddress) -> None:
        self._repo = repo
        self._path = Path(repo.state_dir, "statuses", sha256_of(os.fsencode(web.url))[:16])

    def read(self) -> LastFailure | None:
        fields = read_checked_json(self._path)
        return LastFailure(*fields) if fields else None

    def write(self, cause: str, pause: float = 0) -> None:
        self._make_folder()
        write_checked_json(self._path, LastFailure(cause, time.time() + min(pause, MAX_PAUSE)))
        self._repo.set_permissions(self._path)

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep the clone's other posters from reading a status between our read and our write."""
        self._make_folder()
        with exclusive_folder_lock(str(self._path.parent)):
            yield

    def _make_folder(self) -> None:
        if not self._path.parent.is_dir():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._repo.set_permissions(self._path.parent)
