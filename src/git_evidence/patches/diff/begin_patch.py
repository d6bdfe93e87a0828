"""Reads the format of Codex's `apply_patch`, from `*** Begin Patch` to `*** End Patch`."""

import posixpath
import re
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from git_evidence.patches.diff.edited_files import EditedFiles, MismatchError, TextFile, only_place
from git_evidence.patches.diff.formats import (
    ENVELOPE_MARKER,
    DiffError,
    Format,
    excerpt,
    refuse_other_format,
)

BEGIN, END, END_OF_FILE = b"*** Begin Patch", b"*** End Patch", b"*** End of File"
FILE_HEADER = re.compile(rb"\*\*\* (Add|Update|Delete) File:(.*)")
MOVE_HEADER = b"*** Move to:"
LINE_NUMBERS = re.compile(rb"\A@@(?: *+-\d[-+,\d ]*+@@| *+\.\.\. *+@@| *+@@)?")
CHANGE_OF_FOLDER = re.compile(rb"""\bcd ++("[^"]++"|'[^']++'|\S++) *+&& *+apply_?patch\b""")
ADVICE = "whole, from *** Begin Patch to *** End Patch"

NumberedLines = list[tuple[int, bytes]]


@dataclass
class AnchoredHunk:
    line: int  # where it starts in the patch
    anchors: list[bytes] = field(default_factory=list)  # from its `@@` lines, outermost first
    body: list[bytes] = field(default_factory=list)  # each line with its sign, unless it is empty
    is_at_end: bool = False


def apply_envelopes(lines: Sequence[bytes], files: EditedFiles) -> None:
    """Apply each patch among the lines to `files`. Raises DiffError."""
    at = 0
    while at < len(lines):
        text = lines[at].strip()
        if text == BEGIN:
            command = CHANGE_OF_FOLDER.search(lines[at - 1][:1000]) if at else None
            body = _envelope_at(lines, at)
            for section in _split_at_files(body):
                _apply_section(section, command[1].strip(b"\"'") if command else b"", files)
            at += len(body) + 1
        elif ENVELOPE_MARKER.match(text):
            raise DiffError(f"has no *** Begin Patch line above line {at + 1}", ADVICE)
        else:
            refuse_other_format(lines, at, Format.BEGIN_PATCH)
        at += 1


def _envelope_at(lines: Sequence[bytes], begin: int) -> NumberedLines:
    """Return the lines between the markers, without any indentation that all of them share."""
    indent = lines[begin][: lines[begin].index(BEGIN)]
    end = None
    for at in range(begin + 1, len(lines)):
        text = lines[at].removeprefix(indent).rstrip()
        end = at if text.lstrip() == END else end  # with a space before it, it may be context
        if text in (BEGIN, END):
            break
    if end is None:
        raise DiffError(f"has no *** End Patch line after line {begin + 1}", ADVICE)
    body = lines[begin + 1 : end]
    if all(line.startswith(indent) for line in body if line.strip()):
        body = [line.removeprefix(indent) for line in body]
    return list(enumerate(body, begin + 2))


def _split_at_files(body: NumberedLines) -> list[NumberedLines]:
    """Return each file's lines, starting with its header, and without empty lines at the end."""
    sections: list[NumberedLines] = []
    for number, line in body:
        if FILE_HEADER.match(line if sections else line.lstrip()):
            sections.append([(number, line.strip())])
        elif sections:
            sections[-1].append((number, line))
        elif line.strip():
            message = f"has no file header, such as *** Update File: PATH, above line {number}"
            raise DiffError(message, ADVICE)
    for section in sections:
        while not section[-1][1]:
            section.pop()
    return sections


def _stray_line(number: int, line: bytes) -> DiffError:
    message = f"has a line that does not belong where it is: line {number}, {excerpt(line)}"
    return DiffError(message, "with +, - or a space before each line of a file")


def _apply_section(section: NumberedLines, folder: bytes, files: EditedFiles) -> None:
    def path_in(header: bytes) -> str:
        name = header.partition(b":")[2].strip()
        return files.path_of(name and posixpath.join(folder, name))

    (number, header), *rest = section
    path = path_in(header)
    if header.startswith(b"*** Update"):
        is_move = bool(rest) and rest[0][1].startswith(MOVE_HEADER)
        hunks = list(_read_hunks(rest[is_move:]))
        if not (hunks or is_move):
            raise DiffError(f"names {path} at line {number}, and has no change for it", ADVICE)
        file, start = files.open(path, number), 0
        for hunk in hunks:
            start = file.apply(_find_hunk(hunk, file, path, start, files), hunk.body)
        if is_move:
            files.remove(path, number, move_to=path_in(rest[0][1]))
        return
    sign = b"+" if header.startswith(b"*** Add") else b"-"
    for stray in (row for row in rest if row[1].strip() and row[1][:1] != sign):
        raise _stray_line(*stray)
    if sign == b"-":
        files.remove(path, number)
    else:  # as in Codex, this replaces a file that exists
        file = files.open_or_create(path)
        file.apply(0, [b"-"] * len(file.lines) + [b"+" + line[1:] for _, line in rest])


def _read_hunks(lines: NumberedLines) -> Iterator[AnchoredHunk]:
    hunks: list[AnchoredHunk] = []
    for number, line in lines:
        is_anchor = line.startswith(b"@@")
        if not line and not (hunks and hunks[-1].body and not hunks[-1].is_at_end):
            continue
        if not hunks or hunks[-1].is_at_end or (is_anchor and hunks[-1].body):
            hunks.append(AnchoredHunk(number))
        if is_anchor:
            hunks[-1].anchors += filter(None, [LINE_NUMBERS.sub(b"", line).strip()])
        elif line.rstrip() == END_OF_FILE:
            hunks[-1].is_at_end = True
        elif line[:1] in b" +-":
            hunks[-1].body.append(line[:1] + line[1:].removeprefix(BOM_UTF8))
        elif not line.startswith(b"\\ No newline"):
            raise _stray_line(number, line)
    for hunk in hunks:
        while hunk.body and not hunk.body[-1]:
            hunk.body.pop()
        hunk.body = [line or b" " for line in hunk.body]
        if hunk.body:
            yield hunk


def _find_hunk(
    hunk: AnchoredHunk, file: TextFile, path: str, start: int, files: EditedFiles
) -> int:
    """Return the index of the hunk's first old line, which is not above the index `start`.

    Below an anchor the first match counts. A blank last line that matches nothing is dropped from
    the hunk, since it stands for the file's final newline.
    """
    what = f"a hunk at line {hunk.line}"
    anchors = _find_anchors(hunk, file, path, start, files)
    if not (old := [line[1:] for line in hunk.body if line[:1] != b"+"]):
        if anchors and not hunk.is_at_end and anchors != [len(file.lines) - 1]:
            message = f"does not say where in {path} the hunk at line {hunk.line} goes"
            raise DiffError(message, "with unchanged lines around each change")
        return len(file.lines)
    places: list[int] = []
    for normalize in (bytes, bytes.rstrip, bytes.strip):
        places = [at for at in files.places(file, old, normalize) if at >= start]
        if hunk.is_at_end:
            places = [at for at in places if at + len(old) == len(file.lines)]
        if places := _first_from_each(anchors, places) if anchors else places:
            break
    if not places and len(old) > 1 and hunk.body[-1] == b" " and hunk.body[-2] != b" ":
        hunk.body.pop()
        return _find_hunk(hunk, file, path, start, files)
    first_line = excerpt(next(filter(bytes.strip, old), b""))
    return only_place(places, file, path, f"{what} ({first_line})")


def _find_anchors(
    hunk: AnchoredHunk, file: TextFile, path: str, start: int, files: EditedFiles
) -> list[int]:
    """Return each index at which the hunk's innermost anchor may be, or [] if it has none.

    An anchor is a whole line, or else the first words of one. It may be above `start`, as when two
    hunks are in one function.
    """
    found: list[int] = []
    for anchor in hunk.anchors:
        places = files.places(file, [anchor], bytes.strip) or [
            at for at, line in enumerate(file.lines) if _starts_with_words(line, anchor)
        ]
        if found:
            found = _first_from_each([at + 1 for at in found], places)
        else:
            found = [at for at in places if at >= start] or places[-1:]
        if not found:
            what = f"the anchor {excerpt(anchor)}, in the hunk at line {hunk.line},"
            raise MismatchError(f"has {what} that matches nowhere in {path}", path)
    return found


def _starts_with_words(line: bytes, words: bytes) -> bool:
    text = line.lstrip()
    return text.startswith(words) and not re.match(rb"\w\w", text[len(words) - 1 :])


def _first_from_each(starts: list[int], places: list[int]) -> list[int]:
    """Return the distinct places that come first at or after one of `starts`."""
    indexes = {bisect_left(places, start) for start in starts}
    return [places[index] for index in sorted(indexes) if index < len(places)]
