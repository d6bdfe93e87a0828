"""Decides which file a section of a patch is about, with or without prefixes such as a/."""

import codecs
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from git_evidence.patches.diff.formats import DiffError
from git_evidence.patches.diff.sections import Section, line_counts

DEV_NULL = "/dev/null"
MAX_PATH = 4096  # bytes; a longer path cannot be opened, and checking its folders would be slow
QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"')
TIMESTAMP_AFTER_SPACE = re.compile(rb" \d{4}-\d\d-\d\d \d\d:\d\d:\d\d[-+.:\d ]{0,20}\Z")
# The date that `diff -N` gives a missing file, in any time zone.
EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? [-+]\d\d:?\d\d\Z")


class FilePaths(NamedTuple):
    """A file's path before and after a patch. The two differ for a rename or a copy."""

    old: str | None  # None if the file is created
    new: str | None  # None if the file is deleted


def file_paths_of(section: Section, exists: Callable[[str], bool], unprefixed: bool) -> FilePaths:
    """Return the paths that the section changes. Raises DiffError if its headers disagree.

    `unprefixed` says that the patch's other names come without a/ and b/.
    """
    headers, (old, new) = section.headers, header_names(section)
    mismatch = DiffError(f"has headers that name different files at line {section.line}")
    if moved := [_parse_path(headers[key]) for key in move_headers(section) if key in headers]:
        if len(moved) == 1:
            raise mismatch
        if moved[0][:2] + moved[1][:2] == "a/b/" and not exists(moved[0]):
            moved = [strip_prefix(path) for path in moved]
        named = zip(moved, (old, new), strict=True)
        if "---" in headers and any(path not in (name, strip_prefix(name)) for path, name in named):
            raise mismatch
        return FilePaths(*moved)
    if "---" in headers and any(key.endswith("mode") for key in headers):
        git_names = _diff_git_names(headers["diff"])
        declared = {*git_names, *map(strip_prefix, git_names)}
        if not all({name, strip_prefix(name)} & declared for name in {old, new} - {DEV_NULL}):
            raise mismatch
    counts = [line_counts([line for line in hunk.body if line.strip()]) for hunk in section.hunks]
    only_adds, only_removes = (all(not count[side] for count in counts) for side in (0, 1))
    old_header, new_header = headers.get("---", b""), headers.get("+++", b"")
    creates = _names_no_file(old_header, only_adds) or "new file mode" in headers
    deletes = _names_no_file(new_header, only_removes) or "deleted file mode" in headers
    if creates and deletes:
        raise mismatch
    if DEV_NULL in (old, new):
        real_name = new if old == DEV_NULL else old
        path = _created_or_deleted_path(real_name, creates, exists, unprefixed)
    else:
        old, new = _without_prefixes(old, new, exists, creates or (only_adds and bool(counts)))
        if old != new and not (creates or deletes) and exists(old):
            if "diff" not in headers and new.startswith(old):  # as from `diff x x.new`
                return FilePaths(old, old)
            if not exists(new) and ("diff" in headers or header_names(section)[0] == f"a/{old}"):
                return FilePaths(old, new)
            if not exists(new) or "diff" in headers:
                raise mismatch
        path = old if deletes else new
    starts_at_top = all((hunk.start or 0) <= 1 for hunk in section.hunks)
    starts_empty = bool(counts) and only_adds and starts_at_top
    creates = creates or (starts_empty and not deletes and not exists(path))
    return FilePaths(None if creates else path, None if deletes else path)


def move_headers(section: Section) -> tuple[str, str]:
    """Return the two headers that name a copy's or a rename's source and destination."""
    verb = "copy" if {"copy from", "copy to"} & section.headers.keys() else "rename"
    return f"{verb} from", f"{verb} to"


def _names_no_file(name: bytes, has_no_lines: bool) -> bool:
    """Return whether a `---` or `+++` line says that the file is absent on that side."""
    if not name:
        return False
    return _parse_path(name) == DEV_NULL or (has_no_lines and bool(EPOCH.search(name)))


def _created_or_deleted_path(
    path: str, creates: bool, exists: Callable[[str], bool], unprefixed: bool
) -> str:
    """Return the path that is paired with /dev/null, without a/ or b/ if that is a prefix."""
    if creates:
        return strip_prefix(path) if path.startswith("b/") and not unprefixed else path
    is_literal = path[:2] != "a/" or (exists(path) and (unprefixed or not exists(path[2:])))
    return path if is_literal else strip_prefix(path)


def _without_prefixes(
    old: str, new: str, exists: Callable[[str], bool], may_create: bool
) -> tuple[str, str]:
    """Return both paths without their first folders, if those look like prefixes."""
    stripped = strip_prefix(old), strip_prefix(new)
    if old[:2] + new[:2] == "a/b/":
        return stripped
    if old != new and stripped[0] == stripped[1]:  # two folders, or a prefix on one side only
        return (new, new) if exists(new) and not exists(stripped[1]) else stripped
    if exists(old) or exists(new) or (may_create and old[:2] not in ("a/", "b/")):
        return old, new
    return stripped if any(map(exists, stripped)) else (old, new)


def strip_prefix(path: str) -> str:
    """Remove a path's first folder, but keep `/`, `..` and `.git` for the caller to refuse."""
    first, _, rest = path.partition("/")
    return rest if rest and first.lower() not in ("", "..", ".git") else path


def header_names(section: Section) -> tuple[str, str]:
    """Return the old and the new name, with their prefixes.

    If either is /dev/null, the `diff --git` line is preferred, since its two names show what the
    prefixes are.
    """
    if "---" not in section.headers:
        return _diff_git_names(section.headers["diff"])
    old, new = _parse_path(section.headers["---"]), _parse_path(section.headers["+++"])
    if DEV_NULL in (old, new) and "diff" in section.headers:
        declared = _diff_git_names(section.headers["diff"])
        is_one_file = strip_prefix(declared[0]) == strip_prefix(declared[1])
        if is_one_file and (old == declared[0] or new == declared[1]):
            return declared
    return old, new


def _diff_git_names(text: bytes) -> tuple[str, str]:
    """Return the two names after `diff --git`, which may hold spaces without being quoted."""
    half = len(text) // 2
    first, second = text[:half], text[half + 1 :]
    if quoted := QUOTED.match(text):
        cut = quoted.end()
    elif text[half : half + 1] == b" " and first.split(b"/", 1)[-1] == second.split(b"/", 1)[-1]:
        cut = half
    else:
        cut = next((at for gap in (b' "', b" b/", b" ") if (at := text.find(gap)) > 0), len(text))
    return _parse_path(text[:cut] + b"\t"), _parse_path((text[cut + 1 :] or text) + b"\t")


def _parse_path(text: bytes) -> str:
    """Return the normalized path in a header, without its quotes or its timestamp."""
    if quoted := QUOTED.match(text):
        name = codecs.decode(quoted[1], "unicode_escape").encode("latin-1")
    elif b"\t" in text:
        name = text.partition(b"\t")[0]
    else:
        name = TIMESTAMP_AFTER_SPACE.sub(b"", text).strip()
    # After a prefix, a second slash is the start of an absolute path.
    return normalized_path(name[2:] if name.startswith((b"a//", b"b//")) else name)


def normalized_path(name: bytes) -> str:
    """Return the path without empty or `.` parts. Raises DiffError if no file can have it."""
    parts = [part for part in name.split(b"/") if part not in (b"", b".")]
    if not parts or b"\0" in name or len(name) > MAX_PATH:
        raise DiffError(f"names a file that cannot be: {os.fsdecode(name[:60])!r}")
    return os.fsdecode(b"/" * name.startswith(b"/") + b"/".join(parts))
