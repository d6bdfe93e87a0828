"""Hashes a stream of any length, and keeps its start and its end."""

import hashlib
import os
import threading
from typing import NamedTuple

from git_evidence.runner.junit import PROPERTY, looks_like_report
from git_evidence.runner.redact import Redactor


def hash_file(path: str | os.PathLike[str]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class CapturedData(NamedTuple):
    data: bytes
    redacted: bool
    capped: bool


class Capture:
    def __init__(self, limit: int, redactor: Redactor) -> None:
        self._half = limit // 2
        self._window = self._half + redactor.reach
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
            room = self._window - len(self._head)
            self._head += chunk[:room]
            self._tail += chunk[room:]
            del self._tail[: -self._window]

    @property
    def sha256(self) -> str:
        """Of all that was fed, as it was fed."""
        return self._hash.hexdigest()

    def ending(self, length: int) -> bytes:
        return bytes(self._head[-length:] + self._tail[-length:])[-length:]

    def kept(self) -> CapturedData:
        """What may be stored."""
        data, half = b"".join((self._head, self._tail)), self._half
        also = [PROPERTY] if looks_like_report(data) else []
        if self.size <= 2 * half:
            whole = self._redactor.window(data, 0, len(data), also)
            return CapturedData(whole, whole != data, capped=False)
        start, end = data[: self._window], data[-self._window :]
        head = self._redactor.window(start, 0, half, also)
        tail = self._redactor.window(end, len(end) - half, len(end), also)
        gap = b"\n[%d bytes left out]\n" % (self.size - 2 * half)
        return CapturedData(
            head + gap + tail, (head, tail) != (data[:half], data[-half:]), capped=True
        )
