"""New objects that are held in memory, and then stored as one pack."""

import hashlib
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_evidence.git.objects import GitObject, object_format, object_id
from git_evidence.git.repository import Repository
from git_evidence.git.size_limit import SizeGuard

PACK_TYPE_CODES = {"commit": 1, "tree": 2, "blob": 3}
KEEP_MESSAGE = "git-evidence draft"  # the content of the pack's .keep file


class PendingObjects:
    """An object store that writes to memory, and reads from memory and then from the repository."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self.size_guard = repo.objects.size_guard
        self._sample_id = "0" * repo.id_length
        self.objects: dict[str, GitObject] = {}

    def read(self, name: str, size_guard: SizeGuard | None = None) -> GitObject | None:
        return self.objects.get(name) or self._repo.objects.read(name, size_guard)

    def write(self, kind: str, data: bytes) -> str:
        new_id = object_id(kind, data, self._sample_id)
        self.objects[new_id] = GitObject(new_id, kind, data)
        return new_id

    @contextmanager
    def stored(self) -> Iterator[None]:
        """Store the objects, and protect them from `git gc --prune=now` until the block ends.

        Move refs to them inside the block. Only one process may be in such a block at a time,
        because leaving it also removes the .keep files that a killed process left.
        """
        try:
            if self.objects:
                keep = f"--keep={KEEP_MESSAGE}"
                self._repo.git.run("index-pack", "--stdin", keep, stdin=self._as_pack())
            yield
        finally:
            for keep_file in Path(self._repo.object_folders[-1], "pack").glob("*.keep"):
                with suppress(OSError):
                    if keep_file.read_bytes().strip() == os.fsencode(KEEP_MESSAGE):
                        keep_file.unlink()

    def _as_pack(self) -> bytes:
        header = struct.pack(">4sII", b"PACK", 2, len(self.objects))
        pack = b"".join([header, *map(pack_entry, self.objects.values())])
        return pack + hashlib.new(object_format(self._sample_id), pack).digest()


def pack_entry(git_object: GitObject) -> bytes:
    """Return the object as a pack holds it: its type and size, then its compressed content."""
    size, low_bits = divmod(len(git_object.data), 16)
    header = bytearray([PACK_TYPE_CODES[git_object.kind] << 4 | low_bits])
    while size:
        header[-1] |= 0x80
        size, low_bits = divmod(size, 128)
        header.append(low_bits)
    return bytes(header) + zlib.compress(git_object.data)
