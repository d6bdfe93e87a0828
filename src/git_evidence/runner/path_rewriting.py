"""Replaces one folder's path by another's in a stream of output."""

import os
from urllib.parse import quote


class PathRewriter:
    """Call it with each chunk, and at the end with b"". It returns the bytes to show.

    A path may be split between two chunks, so what could be its start is held back.
    """

    def __init__(self, old: str, new: str) -> None:
        old_path, new_path = os.fsencode(old), os.fsencode(new)
        self._replacements = {
            b"file://" + quote(old_path).encode(): b"file://" + quote(new_path).encode(),
            old_path: new_path,
        }
        self._held = b""

    def __call__(self, chunk: bytes) -> bytes:
        text = self._held + chunk
        for old, new in self._replacements.items():
            text = text.replace(old, new)
        held_count = max(_overlap(text, old) for old in self._replacements) if chunk else 0
        shown, self._held = text[: len(text) - held_count], text[len(text) - held_count :]
        return shown


def _overlap(text: bytes, path: bytes) -> int:
    """Return the length of the longest end of the text that is the start of the path."""
    start = text.find(path[:1], -len(path))
    while start >= 0 and not path.startswith(text[start:]):
        start = text.find(path[:1], start + 1)
    return len(text) - start if start >= 0 else 0
