"""Writes many objects through one git for each kind, where importing pygit2 would cost more."""

import os
from contextlib import ExitStack, suppress

from git_evidence.git.command import GitError
from git_evidence.git.objects import GitObject
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.system.child import ChildProcess


class BatchObjects(ExitStack):
    def __init__(self, repo: Repository) -> None:
        super().__init__()
        self._repo = repo
        self.size_guard = repo.objects.size_guard
        self._git = repo.git.with_env(GIT_FLUSH="1")
        self._writers: dict[str, ChildProcess] = {}
        # Where git keeps its own drafts, so `git gc` removes one that a killed process left.
        self._draft = os.path.join(repo.object_folders[-1], f"tmp_evidence_{os.urandom(8).hex()}")
        self.callback(self._remove_draft)

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        return self._repo.objects.read(name, size_guard)

    def write(self, kind: str, data: bytes) -> str:
        if kind not in self._writers:
            started = self._git.start("hash-object", "-wt", kind, "--no-filters", "--stdin-paths")
            self._writers[kind] = self.enter_context(started)
        writer = self._writers[kind]
        try:
            # Opened each time, since gc may have removed it. Emptying it first would make ext4
            # write it to the disk.
            with open(os.open(self._draft, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.write(data)
                file.truncate()
        except OSError as error:
            raise EvidenceError(f"cannot write to the repository: {error.strerror}") from None
        writer.send(os.fsencode(self._draft) + b"\n")
        if answer := writer.stdout.readline().strip():
            return answer.decode()
        raise GitError("hash-object", self._writers.pop(kind).communicate()[1])

    def _remove_draft(self) -> None:
        with suppress(OSError):
            os.unlink(self._draft)
