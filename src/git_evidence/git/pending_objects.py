"""New objects that wait in memory, and are then stored as one pack."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_evidence.git.objects import GitObject, ObjectStore, object_format, object_id
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import SizeGuard

TYPES = {"commit": 1, "tree": 2, "blob": 3}
MARK = "git-evidence draft"


class PendingObjects:
    """Reads through to `below`."""

    def __init__(self, repo: Repository, below: ObjectStore) -> None:
        self._repo = repo
        self._below = below
        self.size_guard = below.size_guard
        self._like = "0" * repo.id_length
        self.objects: dict[str, GitObject] = {}

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        return self.objects.get(name) or self._below.read(name, size_guard)

    def write(self, kind: str, data: bytes) -> str:
        name = object_id(kind, data, self._like)
        self.objects[name] = GitObject(name, kind, data)
        return name

    @contextmanager
    def stored(self) -> Iterator[None]:
        """Until leaving, not even `git gc --prune=now` takes them, so refs can be moved to them.

        Only one process may do this at a time: it also lifts the marks that a killed one left.
        """
        try:
            if self.objects:
                self._repo.git.run("index-pack", "--stdin", f"--keep={MARK}", stdin=self._pack())
            yield
        finally:
            for mark in Path(self._repo.object_folders[-1], "pack").glob("*.keep"):
                with suppress(OSError):
                    if mark.read_bytes().strip() == os.fsencode(MARK):
                        mark.unlink()

    def _pack(self) -> bytes:
        header = struct.pack(">4sII", b"PACK", 2, len(self.objects))
        pack = b"".join([header, *map(packed, self.objects.values())])
        return pack + hashlib.new(object_format(self._like), pack).digest()


def packed(one: GitObject) -> bytes:
    size, low = divmod(len(one.data), 16)
    header = bytearray([TYPES[one.kind] << 4 | low])
    while size:
        header[-1] |= 0x80
        size, low = divmod(size, 128)
        header.append(low)
    return bytes(header) + zlib.compress(one.data)
