"""Rewrites a patch as a model writes it into one that `git apply` reads as it was meant.

Every header is written anew, so git cannot find other paths in the result than `touches` has.
"""

import codecs
import io
import os
import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from git_evidence.formats.fences import DiffError, Hunk, Section, find_sections, sizes_of

__all__ = ["Diff", "DiffError", "Touch", "read_diff"]

NULL = "/dev/null"
QUOTED = re.compile(rb'"((?:[^"\\]|\\[abfnrtv"\\]|\\[0-3][0-7]{2})*+)"')
SPACED_TIME = re.compile(rb" \d{4}-\d\d-\d\d \d\d:\d\d:\d\d[-+.:\d ]{0,20}\Z")
#: How `diff -N` dates a file that is not there, in any time zone.
EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? [-+]\d\d:?\d\d\Z")
NO_NEWLINE = b"\\ No newline at end of file\n"
CONTEXT = 3
#: Lines that may be looked at again, beyond a few passes over each file.
EFFORT = 5_000_000


class Touch(NamedTuple):
    old: str | None  # None where it creates the file
    new: str | None  # None where it deletes it; they differ for a rename or copy


class Diff(NamedTuple):
    text: bytes
    touches: list[Touch]


class _Edit(NamedTuple):
    start: int
    end: int
    line: int  # of its hunk, in the patch
    added: list[bytes]


def read_diff(data: bytes, content_of: Callable[[str], bytes | None]) -> Diff:
    tree = _Tree(content_of)
    sections = find_sections(data, tree.holds)
    pairs = [pair for pair in map(_names, sections) if NULL not in pair]
    bare = bool(pairs) and all(old == new for old, new in pairs)
    text, touches = [], []
    for section in sections:
        touches.append(touch := _touch(section, tree.has, bare))
        text.append(_write(section, touch, tree.change(section, touch)))
    return Diff(b"".join(text), list(dict.fromkeys(touches)))


class _Tree:
    """The files as git will have them when it comes to each section."""

    def __init__(self, content_of: Callable[[str], bytes | None]) -> None:
        self._original = cache(content_of)
        self._changed: dict[str, bytes | None] = {}  # None where only git can tell
        self._latest: dict[str | None, tuple[Touch, list[list[bytes]]]] = {}
        self._stripped = cache(lambda path: {s.strip() for s in _split(self._original(path))})
        self._paths: dict[int, set[str]] = {}
        self._read: set[str | None] = set()
        self._effort = EFFORT

    def has(self, path: str) -> bool:
        return path in self._changed or self._original(path) is not None

    def holds(self, section: Section, text: bytes) -> bool:
        if section.line not in self._paths:
            names = set(_names(section)) - {NULL}
            self._paths[section.line] = names | set(map(_below, names))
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
            text, after = b"".join(map(_as_written, section.hunks)), None
        else:
            effort = before.count(b"\n") + len(before) // 64
            self._spend(effort if touch.old in self._read else -4 * effort, section.line)
            self._read.add(touch.old)
            text, after = _fit(_split(before), section.hunks, touch, self._spend)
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


def _touch(section: Section, has: Callable[[str], bool], bare: bool) -> Touch:
    """`bare` says that the patch's other names come without a/ and b/."""
    fields, (old, new) = section.fields, _names(section)
    disagree = DiffError(f"has headers that name different files at line {section.line}")
    if moved := [_path(fields[key]) for key in _move(section) if key in fields]:
        if len(moved) == 1:
            raise disagree
        if moved[0][:2] + moved[1][:2] == "a/b/" and not has(moved[0]):
            moved = [_below(path) for path in moved]
        named = zip(moved, (old, new), strict=True)
        if "---" in fields and any(path not in (name, _below(name)) for path, name in named):
            raise disagree
        return Touch(*moved)
    if "---" in fields and any(key.endswith("mode") for key in fields):
        titled = {name for path in _title(fields["diff"]) for name in (path, _below(path))}
        if not all({name, _below(name)} & titled for name in {old, new} - {NULL}):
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
            if not has(new) and ("diff" in fields or _names(section)[0] == f"a/{old}"):
                return Touch(old, new)
            if not has(new) or "diff" in fields:
                raise disagree
        path = old if deletes else new
    starts_empty = bool(sizes) and only_adds and all((h.start or 0) <= 1 for h in section.hunks)
    creates = creates or (starts_empty and not deletes and not has(path))
    return Touch(None if creates else path, None if deletes else path)


def _move(section: Section) -> tuple[str, str]:
    verb = "copy" if {"copy from", "copy to"} & section.fields.keys() else "rename"
    return f"{verb} from", f"{verb} to"


def _is_absent(name: bytes, has_no_lines: bool) -> bool:
    return bool(name) and (_path(name) == NULL or (has_no_lines and bool(EPOCH.search(name))))


def _lone_path(path: str, creates: bool, has: Callable[[str], bool], bare: bool) -> str:
    if creates:
        return _below(path) if path.startswith("b/") and not bare else path
    return (
        _below(path)
        if path[:2] == "a/" and not (has(path) and (bare or not has(path[2:])))
        else path
    )


def _without_prefixes(
    old: str, new: str, has: Callable[[str], bool], may_create: bool
) -> tuple[str, str]:
    below = _below(old), _below(new)
    if old[:2] + new[:2] == "a/b/":
        return below
    if old != new and below[0] == below[1]:  # two folders, or a prefix on one side only
        return (new, new) if has(new) and not has(below[1]) else below
    if has(old) or has(new) or (may_create and old[:2] not in ("a/", "b/")):
        return old, new
    return below if any(map(has, below)) else (old, new)


def _below(path: str) -> str:
    """Less its first folder, unless that is one for the caller to refuse."""
    first, _, rest = path.partition("/")
    return rest if rest and first.lower() not in ("", "..", ".git") else path


def _names(section: Section) -> tuple[str, str]:
    """With their prefixes. Where one is /dev/null, `diff --git` may tell what those are."""
    if "---" not in section.fields:
        return _title(section.fields["diff"])
    old, new = _path(section.fields["---"]), _path(section.fields["+++"])
    if NULL in (old, new) and "diff" in section.fields:
        title = _title(section.fields["diff"])
        if (old == title[0] or new == title[1]) and _below(title[0]) == _below(title[1]):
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
    if not parts or b"\0" in name:
        raise DiffError(f"names a file that cannot be: {os.fsdecode(name[:60])!r}")
    return os.fsdecode(b"/" * name.startswith(b"/") + b"/".join(parts))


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
        keys = _move(section)
        lines += [f"{keys[0]} ".encode() + _quote(old), f"{keys[1]} ".encode() + _quote(new)]
    if hunks:
        null = NULL.encode()
        lines += [b"--- " + (a if touch.old else null), b"+++ " + (b if touch.new else null)]
    elif section.binary:
        lines += [field("index"), *section.binary]
    if not lines:
        raise DiffError(f"names {new} at line {section.line}, and has no change for it")
    return b"\n".join([b"diff --git %s %s" % (a, b), *lines, hunks])


def _split(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def _bare(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def _fit(
    lines: list[bytes], hunks: list[Hunk], touch: Touch, spend: Callable[[int, int], None]
) -> tuple[bytes, bytes | None]:
    """The hunks as one, with the file's own lines for context, and what the file becomes."""
    edits = [] if hunks or touch.new else [_Edit(0, len(lines), 0, [])]
    places = _Places(lines, spend)
    for hunk in hunks:
        if not lines or not touch.new:  # no line is kept, so a blank one has lost its sign
            hunk = _without_context(hunk, b"-" if lines else b"+", len(lines))
        if (at := places.find(hunk)) is None:
            # Git gives the reason, for the first hunk that fails.
            return b"".join(
                map(_as_written, [hunk, *(h for h in hunks if h.line != hunk.line)])
            ), None
        edits += _edits(lines, hunk, at)
    if not edits or not (lines or edits[0].added):
        return b"", b"".join(lines)
    edits.sort()
    first = at = max(edits[0].start - CONTEXT, 0)
    body: list[bytes] = []
    for edit, previous in zip(edits, [None, *edits], strict=False):
        if previous and (edit.start < at or edit[:2] == previous[:2]):
            raise DiffError(f"has hunks that overlap, at lines {previous.line} and {edit.line}")
        body += (b" " + line for line in lines[at : edit.start])
        body += (b"-" + line for line in lines[edit.start : edit.end])
        body += (b"+" + line for line in edit.added)
        at = edit.end
    body += (b" " + line for line in lines[at : at + CONTEXT])
    kept = (line[1:] for line in body if line[:1] != b"-")
    text = b"".join(line if line[-1:] == b"\n" else line + b"\n" + NO_NEWLINE for line in body)
    return _header(first + 1, body) + text, b"".join(
        [*lines[:first], *kept, *lines[at + CONTEXT :]]
    )


def _without_context(hunk: Hunk, sign: bytes, size: int) -> Hunk:
    body = hunk.body.copy()
    while body and not body[-1].strip() and not 0 < len(body) <= size:
        body.pop()
    return hunk._replace(body=[line if line.strip() else sign + line[1:] for line in body])


def _header(start: int, body: list[bytes]) -> bytes:
    old, new = sizes_of(body)
    return b"@@ -%d,%d +%d,%d @@\n" % (start if old else start - 1, old, start if new else 0, new)


def _as_written(hunk: Hunk) -> bytes:
    body = (NO_NEWLINE if line[:1] == b"\\" else line + b"\n" for line in hunk.body)
    return _header(hunk.start or 1, hunk.body) + b"".join(body)


class _Places:
    """Where a hunk's old lines stand in a file. Only their endings may differ."""

    def __init__(self, lines: list[bytes], spend: Callable[[int, int], None]) -> None:
        self._lines = [_bare(line) for line in lines]
        self._index: defaultdict[bytes, list[int]] = defaultdict(list)
        self._spend = spend

    def find(self, hunk: Hunk) -> int | None:
        whole = [_bare(line[1:]) for line in hunk.body if line[:1] in b" -"]
        # Blank lines at the end may belong to the reply, so they only settle a tie.
        blanks = next((n for n, line in enumerate(reversed(hunk.body)) if _bare(line) != b" "), 0)
        old = whole[: len(whole) - blanks]
        if not old:
            if not self._lines:
                return 0
            if hunk.start is not None and hunk.sizes and not hunk.sizes[0]:  # diff -U0
                return self._choose(hunk, [hunk.start] if hunk.start <= len(self._lines) else [])
            if not (old := whole):
                return self._choose(hunk, [])
        if hunk.start and self._matches(old, hunk.start - 1):
            return hunk.start - 1
        found = self._search(old, hunk.line)
        if not found:
            return None
        self._spend(len(found) * (blanks // 8), hunk.line)
        return self._choose(hunk, [at for at in found if self._matches(whole, at)] or found)

    def _matches(self, old: list[bytes], at: int) -> bool:
        return at >= 0 and self._lines[at : at + len(old)] == old

    def _search(self, old: list[bytes], line: int) -> list[int]:
        if not self._index:
            for at, text in enumerate(self._lines):
                self._index[text].append(at)
        rarest = min(range(len(old)), key=lambda n: len(self._index[old[n]]))
        candidates = self._index[old[rarest]]
        self._spend(len(candidates) * (1 + sum(len(text) + 64 for text in old) // 1024), line)
        return [at - rarest for at in candidates if self._matches(old, at - rarest)]

    def _choose(self, hunk: Hunk, found: list[int]) -> int:
        if len(found) == 1:
            return found[0]
        if not found:
            raise DiffError(f"does not say where the hunk at line {hunk.line} goes")
        # A start of 1 is what a model writes when it has not counted.
        if (start := (hunk.start or 0) - 1) > 0:
            best, second = sorted(found, key=lambda at: abs(at - start))[:2]
            if 2 * abs(best - start) < abs(second - start):
                return best
        raise DiffError(
            f"has a hunk at line {hunk.line} that fits in {len(found)} places,"
            f" such as lines {found[0] + 1} and {found[1] + 1} of its file"
        )


def _edits(lines: list[bytes], hunk: Hunk, at: int) -> list[_Edit]:
    literal = _means_its_endings(lines, hunk, at)
    edits: list[_Edit] = []
    for line in hunk.body:
        sign = line[:1]
        if sign in b"+-":
            edit = edits.pop() if edits and edits[-1].end == at else _Edit(at, at, hunk.line, [])
            if sign == b"+":
                edit.added.append(
                    line[1:] + b"\n" if literal else _bare(line[1:]) + _ending(lines, at)
                )
            edits.append(edit if sign == b"+" else edit._replace(end=at + 1))
        at += sign in b" -"
    if edits and edits[-1].end == len(lines) and edits[-1].added:
        edits[-1] = _at_end_of_file(lines, hunk, edits[-1], literal)
    return edits


def _means_its_endings(lines: list[bytes], hunk: Hunk, at: int) -> bool:
    """Only a hunk that has the old lines' endings right is believed about the new ones'."""
    old = [line for line in hunk.body if line[:1] in b" -"]
    pairs = {
        (ours.endswith(b"\r"), theirs.endswith(b"\r\n"))
        for ours, theirs in zip(old, lines[at : at + len(old)], strict=False)
        if theirs.endswith(b"\n")
    }
    if not pairs:
        return _ending(lines, at) == b"\n"
    return (True, True) in pairs or pairs == {(False, False)}


def _ending(lines: list[bytes], at: int) -> bytes:
    """That of the line above."""
    above = [line for line in lines[max(at - 2, 0) : at or 1] if line.endswith(b"\n")]
    return b"\r\n" if (above or lines[:1] or [b""])[-1].endswith(b"\r\n") else b"\n"


def _at_end_of_file(lines: list[bytes], hunk: Hunk, edit: _Edit, literal: bool) -> _Edit:
    """The file keeps its final newline, or its lack of one, unless the markers differ."""
    signs = b"".join(line[:1] for line in hunk.body)
    old_lacks, new_lacks = b"-\\" in signs or b" \\" in signs, b"+\\" in signs
    lacks = bool(lines) and not lines[-1].endswith(b"\n")
    added = edit.added
    if lacks if old_lacks == new_lacks else new_lacks:
        last = added[-1][:-1] if literal and new_lacks else _bare(added[-1])
        added = [*added[:-1], last] if last else added[:-1]
    if lacks and edit.start == len(lines):
        return edit._replace(
            start=edit.start - 1, added=[lines[-1] + _ending(lines, edit.end), *added]
        )
    return edit._replace(added=added)
