"""Recognizes the format of a patch by the line that starts it."""

import re
from collections.abc import Sequence
from enum import StrEnum

SEARCH_MARKER = re.compile(rb"(<{3,}+|-{3,}+) ?(?:SEARCH|ORIGINAL)>?\Z")
ENVELOPE_MARKER = re.compile(rb"\*\*\* (?:Begin Patch\Z|(?:Add|Update|Delete) File:)")
COMMIT_HEADER = re.compile(rb"(?:From|commit) [0-9a-f]{40}")


class Format(StrEnum):
    UNIFIED = "a unified diff"
    SEARCH_REPLACE = "a SEARCH/REPLACE block"
    BEGIN_PATCH = 'the "*** Begin Patch" format'


class DiffError(Exception):
    """The patch cannot be read. The message is worded to follow "the patch".

    `advice` is worded to follow "ask for a new patch,".
    """

    def __init__(self, message: str, advice: str = "as a unified diff") -> None:
        super().__init__(message)
        self.advice = advice


def format_of(lines: Sequence[bytes]) -> Format:
    """Return the format that starts first. A commit's message may quote any format."""
    for at, line in enumerate(lines):
        if found := Format.UNIFIED if COMMIT_HEADER.match(line) else _format_at(lines, at):
            return found
    return Format.UNIFIED


def refuse_other_format(lines: Sequence[bytes], at: int, own: Format) -> None:
    """Raise if this line of prose starts a change in another format, which would be left out."""
    if (other := _format_at(lines, at)) and other != own:
        raise DiffError(f"mixes {own} with {other} (line {at + 1})", "in one format")


def _format_at(lines: Sequence[bytes], at: int) -> Format | None:
    text = lines[at].strip()
    if SEARCH_MARKER.match(text):
        return Format.SEARCH_REPLACE
    if ENVELOPE_MARKER.match(text):
        return Format.BEGIN_PATCH
    following = lines[at + 1].lstrip() if at + 1 < len(lines) else b""
    has_names = text.startswith(b"--- ") and following.startswith(b"+++ ")
    return Format.UNIFIED if has_names or text.startswith(b"diff --git ") else None


def excerpt(line: bytes) -> str:
    """Return the start of a line, quoted for a message."""
    return repr(line.strip()[:60].decode(errors="replace"))
