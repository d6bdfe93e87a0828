"""An object store that writes many objects quickly, without the cost of importing pygit2."""

import os
from contextlib import ExitStack, suppress

from git_evidence.git.command import GitError
from git_evidence.git.objects import GitObject
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import SizeGuard
from git_evidence.model.errors import EvidenceError
from git_evidence.system.child import ChildProcess


class BatchObjects(ExitStack):
    """Writes through one long-lived `git hash-object` for each kind of object."""

    def __init__(self, repo: Repository) -> None:
        super().__init__()
        self._repo = repo
        self.size_guard = repo.objects.size_guard
        self._git = repo.git.with_env(GIT_FLUSH="1")
        self._writers: dict[str, ChildProcess] = {}
        # Placed and named like git's temporary files, so `git gc` removes it if we are killed.
        name = f"tmp_evidence_{os.urandom(8).hex()}"
        self._temporary_file = os.path.join(repo.object_folders[-1], name)
        self.callback(self._remove_temporary_file)

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        return self._repo.objects.read(name, size_guard)

    def write(self, kind: str, data: bytes) -> str:
        if kind not in self._writers:
            process = self._git.start("hash-object", "-wt", kind, "--no-filters", "--stdin-paths")
            self._writers[kind] = self.enter_context(process)
        writer = self._writers[kind]
        try:
            # The file is opened each time, since gc may have removed it. It is truncated last,
            # since emptying it first would make ext4 flush it to the disk.
            with open(os.open(self._temporary_file, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.write(data)
                file.truncate()
        except OSError as error:
            raise EvidenceError(f"cannot write to the repository: {error.strerror}") from None
        writer.send(os.fsencode(self._temporary_file) + b"\n")
        if object_id := writer.stdout.readline().strip():
            return object_id.decode()
        raise GitError("hash-object", self._writers.pop(kind).communicate()[1])

    def _remove_temporary_file(self) -> None:
        with suppress(OSError):
            os.unlink(self._temporary_file)
