"""Rewrites a patch as a model writes it into one that `git apply` reads as it was meant.

Every header is written anew, so git cannot find other paths in the result than `touches` has.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from git_evidence.patches.diff.hunks import as_written, fit, lines_of
from git_evidence.patches.diff.names import NULL, Touch, less_prefix, move_keys, names_in, touch_of
from git_evidence.patches.diff.sections import DiffError, Section, find_sections

__all__ = ["Diff", "DiffError", "Touch", "read_diff"]

#: Lines that may be looked at again, beyond a few passes over each file.
EFFORT = 5_000_000


class Diff(NamedTuple):
    text: bytes
    touches: list[Touch]


def read_diff(data: bytes, content_of: Callable[[str], bytes | None]) -> Diff:
    tree = _Tree(content_of)
    sections = find_sections(data, tree.holds)
    pairs = [pair for pair in map(names_in, sections) if NULL not in pair]
    bare = bool(pairs) and all(old == new for old, new in pairs)
    text, touches = [], []
    for section in sections:
        touches.append(touch := touch_of(section, tree.has, bare))
        text.append(_write(section, touch, tree.change(section, touch)))
    return Diff(b"".join(text), list(dict.fromkeys(touches)))


class _Tree:
    """The files as git will have them when it comes to each section."""

    def __init__(self, content_of: Callable[[str], bytes | None]) -> None:
        self._original = cache(content_of)
        self._changed: dict[str, bytes | None] = {}  # None where only git can tell
        self._latest: dict[str | None, tuple[Touch, list[list[bytes]]]] = {}
        self._stripped = cache(lambda path: {s.strip() for s in lines_of(self._original(path))})
        self._paths: dict[int, set[str]] = {}
        self._read: set[str | None] = set()
        self._effort = EFFORT

    def has(self, path: str) -> bool:
        return path in self._changed or self._original(path) is not None

    def holds(self, section: Section, text: bytes) -> bool:
        if section.line not in self._paths:
            names = set(names_in(section)) - {NULL}
            self._paths[section.line] = names | set(map(less_prefix, names))
        return any(text in self._stripped(path) for path in self._paths[section.line])

    def change(self, section: Section, touch: Touch) -> bytes:
        """The section's hunks, as git is to read them."""
        self._refuse_a_muddle(section, touch)
        before: bytes | None = b""
        if touch.old:
            before = self._original(touch.old)
            if touch.new in (touch.old, None):  # git moves and copies the original
                before = self._changed.get(touch.old, before)
        if before is None or (section.binary and touch.new):
            text, after = b"".join(map(as_written, section.hunks)), None
        else:
            effort = before.count(b"\n") + len(before) // 64
            self._spend(effort if touch.old in self._read else -4 * effort, section.line)
            self._read.add(touch.old)
            text, after = fit(lines_of(before), section.hunks, touch, self._spend)
        if touch.new:
            self._changed[touch.new] = after
        return text

    def _refuse_a_muddle(self, section: Section, touch: Touch) -> None:
        said = touch, [hunk.body for hunk in section.hunks]
        earlier = self._latest.get(touch.old)
        if earlier == said and section.hunks:
            raise DiffError(f"repeats its change to {touch.old} at line {section.line}")
        # Git removes files before it writes any, so this one would stay.
        goes = touch.new != touch.old and "copy from" not in section.fields
        if earlier and goes and (not touch.new or earlier[0].old in (None, touch.old)):
            raise DiffError(f"changes {touch.old}, then moves or deletes it at line {section.line}")
        if touch.new:
            self._latest[touch.new] = said

    def _spend(self, effort: int, line: int) -> None:
        self._effort -= effort
        if self._effort < 0:
            raise DiffError(f"goes over the same lines too often to be placed (line {line})")


def _quote(path: str) -> bytes:
    name = os.fsencode(path)
    escaped = re.sub(rb'[^!-~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), name)
    return name if escaped == name else b'"%s"' % escaped


def _write(section: Section, touch: Touch, hunks: bytes) -> bytes:
    def field(key: str, default: bytes = b"") -> bytes:
        return b"%s %s" % (key.encode(), section.fields.get(key, default).strip())

    old, new = touch.old or touch.new or "", touch.new or touch.old or ""
    a, b = _quote(f"a/{old}"), _quote(f"b/{new}")
    if None in touch:
        lines = [field("deleted file mode" if touch.old else "new file mode", b"100644")]
    else:
        lines = [field(key) for key in ("old mode", "new mode") if key in section.fields]
    if old != new:
        keys = move_keys(section)
        lines += [f"{keys[0]} ".encode() + _quote(old), f"{keys[1]} ".encode() + _quote(new)]
    if hunks:
        null = NULL.encode()
        lines += [b"--- " + (a if touch.old else null), b"+++ " + (b if touch.new else null)]
    elif section.binary:
        lines += [field("index"), *section.binary]
    if not lines:
        raise DiffError(f"names {new} at line {section.line}, and has no change for it")
    return b"\n".join([b"diff --git %s %s" % (a, b), *lines, hunks])
