"""Hashes a stream of any length, and keeps its start and its end, redacted, for storing."""

import hashlib
import os
import threading
from typing import NamedTuple

from git_evidence.runner.junit import PROPERTY_ELEMENT, looks_like_report
from git_evidence.runner.redact import Redactor


def hash_file(path: str | os.PathLike[str]) -> str:
    """Return the SHA-256 of the file, in hex."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class CapturedData(NamedTuple):
    data: bytes
    redacted: bool
    capped: bool  # whether the middle was left out


class Capture:
    """Takes a stream in chunks, and keeps at most `limit` bytes: the first and the last half."""

    def __init__(self, limit: int, redactor: Redactor) -> None:
        self._half = limit // 2
        # Each end is held with a margin, to find a secret that the cut would split.
        self._buffer_size = self._half + redactor.max_secret_length
        self._redactor = redactor
        self._hash = hashlib.sha256()
        self._head = bytearray()
        self._tail = bytearray()
        self._lock = threading.Lock()
        self.size = 0

    def feed(self, chunk: bytes) -> None:
        with self._lock:  # two streams may go into one log
            self._hash.update(chunk)
            self.size += len(chunk)
            free = self._buffer_size - len(self._head)
            self._head += chunk[:free]
            self._tail += chunk[free:]
            del self._tail[: -self._buffer_size]

    @property
    def sha256(self) -> str:
        """The hash of the whole stream, before redacting and capping."""
        return self._hash.hexdigest()

    def last_bytes(self, length: int) -> bytes:
        """Return the last `length` bytes so far, unredacted."""
        return bytes(self._head[-length:] + self._tail[-length:])[-length:]

    def to_store(self) -> CapturedData:
        """Return the bytes to store: redacted, and without their middle if over the limit."""
        data, half = b"".join((self._head, self._tail)), self._half
        extra_patterns = [PROPERTY_ELEMENT] if looks_like_report(data) else []
        if self.size <= 2 * half:
            whole = self._redactor.redact_slice(data, 0, len(data), extra_patterns)
            return CapturedData(whole, whole != data, capped=False)
        start, end = data[: self._buffer_size], data[-self._buffer_size :]
        head = self._redactor.redact_slice(start, 0, half, extra_patterns)
        tail = self._redactor.redact_slice(end, len(end) - half, len(end), extra_patterns)
        gap = b"\n[%d bytes left out]\n" % (self.size - 2 * half)
        is_redacted = (head, tail) != (data[:half], data[-half:])
        return CapturedData(head + gap + tail, is_redacted, capped=True)
