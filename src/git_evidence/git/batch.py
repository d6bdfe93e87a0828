"""Writes many objects through one git for each kind, where importing pygit2 would cost more."""

import os
from contextlib import ExitStack

from git_evidence.git.child import Child
from git_evidence.git.command import GitError
from git_evidence.git.limit import Admit
from git_evidence.git.objects import Object
from git_evidence.git.repository import Repository


class BatchObjects(ExitStack):
    def __init__(self, repo: Repository) -> None:
        super().__init__()
        self._repo = repo
        self.admit = repo.objects.admit
        self._git = repo.git._replace(env={**repo.git.env, "GIT_FLUSH": "1"})
        self._writers: dict[str, Child] = {}
        # Where git keeps its own drafts, so `git gc` removes one that a killed process left.
        draft = os.path.join(repo.object_folders[-1], f"tmp_evidence_{os.urandom(8).hex()}")
        self._file = self.enter_context(open(draft, "xb"))  # noqa: SIM115
        self.callback(os.unlink, draft)

    def read(self, name: str, admit: Admit | None = None) -> Object | None:
        return self._repo.objects.read(name, admit)

    def write(self, kind: str, data: bytes) -> str:
        if kind not in self._writers:
            started = self._git.start("hash-object", "-wt", kind, "--no-filters", "--stdin-paths")
            self._writers[kind] = self.enter_context(started)
        writer = self._writers[kind]
        self._file.seek(0)
        self._file.write(data)
        self._file.truncate()
        writer.send(os.fsencode(self._file.name) + b"\n")
        if answer := writer.stdout.readline().strip():
            return answer.decode()
        raise GitError("hash-object", self._writers.pop(kind).communicate()[1])
