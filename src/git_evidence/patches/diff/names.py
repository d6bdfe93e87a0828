"""Which file a section of a patch is about, whatever prefixes its names have or lack."""

import codecs
import os
import re
from collections.abc import Callable
from typing import NamedTuple

from git_evidence.patches.diff.sections import DiffError, Section, sizes_of

NULL = "/dev/null"
MAX_PATH = 4096  # bytes; no longer one can be opened, and each folder of it is looked at in turn
QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"')
SPACED_TIME = re.compile(rb" \d{4}-\d\d-\d\d \d\d:\d\d:\d\d[-+.:\d ]{0,20}\Z")
#: How `diff -N` dates a file that is not there, in any time zone.
EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? [-+]\d\d:?\d\d\Z")


class Touch(NamedTuple):
    old: str | None  # None where it creates the file
    new: str | None  # None where it deletes it; they differ for a rename or copy


def touch_of(section: Section, has: Callable[[str], bool], bare: bool) -> Touch:
    """`bare` says that the patch's other names come without a/ and b/."""
    fields, (old, new) = section.fields, names_in(section)
    disagree = DiffError(f"has headers that name different files at line {section.line}")
    if moved := [_path(fields[key]) for key in move_keys(section) if key in fields]:
        if len(moved) == 1:
            raise disagree
        if moved[0][:2] + moved[1][:2] == "a/b/" and not has(moved[0]):
            moved = [less_prefix(path) for path in moved]
        named = zip(moved, (old, new), strict=True)
        if "---" in fields and any(path not in (name, less_prefix(name)) for path, name in named):
            raise disagree
        return Touch(*moved)
    if "---" in fields and any(key.endswith("mode") for key in fields):
        titled = {name for path in _title(fields["diff"]) for name in (path, less_prefix(path))}
        if not all({name, less_prefix(name)} & titled for name in {old, new} - {NULL}):
            raise disagree
    sizes = [sizes_of([s for s in hunk.body if s.strip()]) for hunk in section.hunks]
    only_adds, only_removes = (all(not size[side] for size in sizes) for side in (0, 1))
    creates = _is_absent(fields.get("---", b""), only_adds) or "new file mode" in fields
    deletes = _is_absent(fields.get("+++", b""), only_removes) or "deleted file mode" in fields
    if creates and deletes:
        raise disagree
    if NULL in (old, new):
        path = _lone_path(new if old == NULL else old, creates, has, bare)
    else:
        old, new = _without_prefixes(old, new, has, creates or (only_adds and bool(sizes)))
        if old != new and not (creates or deletes) and has(old):
            if "diff" not in fields and new.startswith(old):  # x against x.new
                return Touch(old, old)
            if not has(new) and ("diff" in fields or names_in(section)[0] == f"a/{old}"):
                return Touch(old, new)
            if not has(new) or "diff" in fields:
                raise disagree
        path = old if deletes else new
    starts_empty = bool(sizes) and only_adds and all((h.start or 0) <= 1 for h in section.hunks)
    creates = creates or (starts_empty and not deletes and not has(path))
    return Touch(None if creates else path, None if deletes else path)


def move_keys(section: Section) -> tuple[str, str]:
    verb = "copy" if {"copy from", "copy to"} & section.fields.keys() else "rename"
    return f"{verb} from", f"{verb} to"


def _is_absent(name: bytes, has_no_lines: bool) -> bool:
    return bool(name) and (_path(name) == NULL or (has_no_lines and bool(EPOCH.search(name))))


def _lone_path(path: str, creates: bool, has: Callable[[str], bool], bare: bool) -> str:
    if creates:
        return less_prefix(path) if path.startswith("b/") and not bare else path
    return (
        less_prefix(path)
        if path[:2] == "a/" and not (has(path) and (bare or not has(path[2:])))
        else path
    )


def _without_prefixes(
    old: str, new: str, has: Callable[[str], bool], may_create: bool
) -> tuple[str, str]:
    below = less_prefix(old), less_prefix(new)
    if old[:2] + new[:2] == "a/b/":
        return below
    if old != new and below[0] == below[1]:  # two folders, or a prefix on one side only
        return (new, new) if has(new) and not has(below[1]) else below
    if has(old) or has(new) or (may_create and old[:2] not in ("a/", "b/")):
        return old, new
    return below if any(map(has, below)) else (old, new)


def less_prefix(path: str) -> str:
    """Less its first folder, unless that is one for the caller to refuse."""
    first, _, rest = path.partition("/")
    return rest if rest and first.lower() not in ("", "..", ".git") else path


def names_in(section: Section) -> tuple[str, str]:
    """With their prefixes. Where one is /dev/null, `diff --git` may tell what those are."""
    if "---" not in section.fields:
        return _title(section.fields["diff"])
    old, new = _path(section.fields["---"]), _path(section.fields["+++"])
    if NULL in (old, new) and "diff" in section.fields:
        title = _title(section.fields["diff"])
        if (old == title[0] or new == title[1]) and less_prefix(title[0]) == less_prefix(title[1]):
            return title
    return old, new


def _title(text: bytes) -> tuple[str, str]:
    """The two names after `diff --git`, which may hold spaces without being quoted."""
    half = len(text) // 2
    first, second = text[:half], text[half + 1 :]
    if quoted := QUOTED.match(text):
        cut = quoted.end()
    elif text[half : half + 1] == b" " and first.split(b"/", 1)[-1] == second.split(b"/", 1)[-1]:
        cut = half
    else:
        cut = next((at for gap in (b' "', b" b/", b" ") if (at := text.find(gap)) > 0), len(text))
    return _path(text[:cut] + b"\t"), _path((text[cut + 1 :] or text) + b"\t")


def _path(text: bytes) -> str:
    if quoted := QUOTED.match(text):
        name = codecs.decode(quoted[1], "unicode_escape").encode("latin-1")
    else:
        name = text.partition(b"\t")[0] if b"\t" in text else SPACED_TIME.sub(b"", text).strip()
    # After a prefix, a second slash is the start of an absolute path.
    name = name[2:] if name.startswith((b"a//", b"b//")) else name
    parts = [part for part in name.split(b"/") if part not in (b"", b".")]
    if not parts or b"\0" in name or len(name) > MAX_PATH:
        raise DiffError(f"names a file that cannot be: {os.fsdecode(name[:60])!r}")
    return os.fsdecode(b"/" * name.startswith(b"/") + b"/".join(parts))
