"""Rewrites a model's patch so that `git apply` reads it as the model meant it.

Models wrap a diff in prose, miscount its lines and vary its path prefixes. Every header is written
anew, so git cannot find a path in the result that `Diff.touched` lacks. Start at `read_diff`.

    formats         tells a unified diff from the two formats that agents use
    sections        separates a unified diff from the prose around it
    names           decides which file each section is about
    hunks           finds where each hunk goes in its file
    search_replace  reads SEARCH/REPLACE blocks
    begin_patch     reads the "*** Begin Patch" format
    edited_files    holds the files that those two edit, from which a diff is then made
"""

import os
import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from git_evidence.patches.diff.begin_patch import apply_envelopes
from git_evidence.patches.diff.edited_files import EditedFiles, MismatchError
from git_evidence.patches.diff.formats import DiffError, Format, format_of
from git_evidence.patches.diff.hunks import (
    format_replacement,
    format_unplaced,
    place_hunks,
    split_lines,
)
from git_evidence.patches.diff.names import (
    DEV_NULL,
    FilePaths,
    file_paths_of,
    header_names,
    move_headers,
    strip_prefix,
)
from git_evidence.patches.diff.search_replace import apply_blocks
from git_evidence.patches.diff.sections import Section, find_sections, patch_lines

__all__ = ["Diff", "DiffError", "FilePaths", "MismatchError", "read_diff"]

# How many lines may be read again, beyond a few passes over each file. This bounds the time.
MAX_EFFORT = 5_000_000


class Diff(NamedTuple):
    """A patch that is ready for `git apply`, and the paths of the files that it changes."""

    text: bytes
    touched: list[FilePaths]


def read_diff(data: bytes, content_of: Callable[[str], bytes | None], root: str = "") -> Diff:
    """Find the diff in a model's text and repair it. Raises DiffError if the diff is ambiguous.

    `content_of` returns a file's content before the patch, or None if there is no such file.
    `root` is the worktree's absolute path.
    """
    lines = patch_lines(data)
    if (found := format_of(lines)) == Format.UNIFIED:
        return _read_unified(lines, content_of)
    apply = apply_blocks if found == Format.SEARCH_REPLACE else apply_envelopes
    apply([line.removesuffix(b"\r") for line in lines], files := EditedFiles(content_of, root))
    plain = Section(0, False, {}, [], [])
    hunks = {paths: format_replacement(before, after) for paths, before, after in files.changes()}
    return Diff(b"".join(_format_section(plain, *change) for change in hunks.items()), list(hunks))


def _read_unified(lines: list[bytes], content_of: Callable[[str], bytes | None]) -> Diff:
    files = _PatchedFiles(content_of)
    sections = find_sections(lines, files.has_line)
    pairs = [pair for pair in map(header_names, sections) if DEV_NULL not in pair]
    unprefixed = bool(pairs) and all(old == new for old, new in pairs)
    text, touched = [], []
    for section in sections:
        touched.append(paths := file_paths_of(section, files.exists, unprefixed))
        text.append(_format_section(section, paths, files.apply_section(section, paths)))
    return Diff(b"".join(text), list(dict.fromkeys(touched)))


class _PatchedFiles:
    """The files as git will see them when it reaches each section."""

    def __init__(self, content_of: Callable[[str], bytes | None]) -> None:
        self._original = cache(content_of)
        self._changed: dict[str, bytes | None] = {}  # None if only git can tell the content
        self._last_change: dict[str | None, tuple[FilePaths, list[list[bytes]]]] = {}
        self._stripped_lines = cache(self._read_stripped_lines)
        self._candidate_paths: dict[int, set[str]] = {}
        self._visited: set[str | None] = set()
        self._effort_left = MAX_EFFORT

    def _read_stripped_lines(self, path: str) -> set[bytes]:
        return {line.strip() for line in split_lines(self._original(path))}

    def exists(self, path: str) -> bool:
        return path in self._changed or self._original(path) is not None

    def has_line(self, section: Section, text: bytes) -> bool:
        """Return whether a file that the section may name has this line, ignoring indentation."""
        if section.line not in self._candidate_paths:
            names = set(header_names(section)) - {DEV_NULL}
            self._candidate_paths[section.line] = names | set(map(strip_prefix, names))
        paths = self._candidate_paths[section.line]
        return any(text in self._stripped_lines(path) for path in paths)

    def apply_section(self, section: Section, paths: FilePaths) -> bytes:
        """Remember the file's new content, and return the section's hunks as git needs them."""
        self._refuse_conflict(section, paths)
        before: bytes | None = b""
        if paths.old:
            before = self._original(paths.old)
            if paths.new in (paths.old, None):  # git moves and copies the original
                before = self._changed.get(paths.old, before)
        if before is None or (section.binary and paths.new):
            text, after = b"".join(map(format_unplaced, section.hunks)), None
        else:
            effort = before.count(b"\n") + len(before) // 64
            self._spend(effort if paths.old in self._visited else -4 * effort, section.line)
            self._visited.add(paths.old)
            text, after = place_hunks(split_lines(before), section.hunks, paths, self._spend)
        if paths.new:
            self._changed[paths.new] = after
        return text

    def _refuse_conflict(self, section: Section, paths: FilePaths) -> None:
        """Raise if the section repeats an earlier change, or removes a file after changing it."""
        change = paths, [hunk.body for hunk in section.hunks]
        earlier = self._last_change.get(paths.old)
        if earlier == change and section.hunks:
            raise DiffError(f"repeats its change to {paths.old} at line {section.line}")
        # Git removes files before it writes any, so the changed file would stay.
        removes_old = paths.new != paths.old and "copy from" not in section.headers
        if earlier and removes_old and (not paths.new or earlier[0].old in (None, paths.old)):
            raise DiffError(f"changes {paths.old}, then moves or deletes it at line {section.line}")
        if paths.new:
            self._last_change[paths.new] = change

    def _spend(self, effort: int, line: int) -> None:
        """Count work against MAX_EFFORT, and raise once that is used up."""
        self._effort_left -= effort
        if self._effort_left < 0:
            raise DiffError(f"goes over the same lines too often to be placed (line {line})")


def _quote(path: str) -> bytes:
    """Quote a path as git does in a diff's headers."""
    name = os.fsencode(path)
    escaped = re.sub(rb'[^!-~]|["\\]', lambda byte: b"\\%03o" % ord(byte[0]), name)
    return name if escaped == name else b'"%s"' % escaped


def _format_section(section: Section, paths: FilePaths, hunks: bytes) -> bytes:
    """Return one file's part of the patch: new headers, then the hunks."""

    def header(key: str, default: bytes = b"") -> bytes:
        return b"%s %s" % (key.encode(), section.headers.get(key, default).strip())

    old, new = paths.old or paths.new or "", paths.new or paths.old or ""
    old_name, new_name = _quote(f"a/{old}"), _quote(f"b/{new}")
    if None in paths:
        lines = [header("deleted file mode" if paths.old else "new file mode", b"100644")]
    else:
        lines = [header(key) for key in ("old mode", "new mode") if key in section.headers]
    if old != new:
        keys = move_headers(section)
        lines += [f"{keys[0]} ".encode() + _quote(old), f"{keys[1]} ".encode() + _quote(new)]
    if hunks:
        null = DEV_NULL.encode()
        lines += [
            b"--- " + (old_name if paths.old else null),
            b"+++ " + (new_name if paths.new else null),
        ]
    elif section.binary:
        lines += [header("index"), *section.binary]
    if not lines:
        raise DiffError(f"names {new} at line {section.line}, and has no change for it")
    return b"\n".join([b"diff --git %s %s" % (old_name, new_name), *lines, hunks])
