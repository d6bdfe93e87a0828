"""Places hunks in their file by their exact old lines, and writes them as git wants them."""

import io
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from git_evidence.patches.diff.names import Touch
from git_evidence.patches.diff.sections import DiffError, Hunk, sizes_of

NO_NEWLINE = b"\\ No newline at end of file\n"
CONTEXT = 3


class _Edit(NamedTuple):
    start: int
    end: int
    line: int  # of its hunk, in the patch
    added: list[bytes]


def lines_of(content: bytes | None) -> list[bytes]:
    return io.BytesIO(content or b"").readlines()


def _bare(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def fit(
    lines: list[bytes], hunks: list[Hunk], touch: Touch, spend: Callable[[int, int], None]
) -> tuple[bytes, bytes | None]:
    """The hunks as one, with the file's own lines for context, and what the file becomes.

    A model does not see a file's BOM, so that stays unless the patch speaks of it.
    """
    is_seen = any(line.startswith(BOM_UTF8, 1) for hunk in hunks for line in hunk.body)
    if is_seen or not (hunks and lines and lines[0].startswith(BOM_UTF8)):
        return _fit(lines, hunks, touch, spend)
    text, after = _fit([lines[0].removeprefix(BOM_UTF8), *lines[1:]], hunks, touch, spend)
    if after is None:
        return text, None
    after = BOM_UTF8 + after if touch.new else after
    return _as_hunk(1, [*(b"-" + s for s in lines), *(b"+" + s for s in lines_of(after))]), after


def _as_hunk(start: int, body: list[bytes]) -> bytes:
    ended = (line if line[-1:] == b"\n" else line + b"\n" + NO_NEWLINE for line in body)
    return _header(start, body) + b"".join(ended)


def _fit(
    lines: list[bytes], hunks: list[Hunk], touch: Touch, spend: Callable[[int, int], None]
) -> tuple[bytes, bytes | None]:
    edits = [] if hunks or touch.new else [_Edit(0, len(lines), 0, [])]
    places = _Places(lines, spend)
    for hunk in hunks:
        if not lines or not touch.new:  # no line is kept, so a blank one has lost its sign
            hunk = _without_context(hunk, b"-" if lines else b"+", len(lines))
        if (at := places.find(hunk)) is None:
            # Git gives the reason, for the first hunk that fails.
            return b"".join(
                map(as_written, [hunk, *(h for h in hunks if h.line != hunk.line)])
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
    return _as_hunk(first + 1, body), b"".join([*lines[:first], *kept, *lines[at + CONTEXT :]])


def _without_context(hunk: Hunk, sign: bytes, size: int) -> Hunk:
    body = hunk.body.copy()
    while body and not body[-1].strip() and not 0 < len(body) <= size:
        body.pop()
    return hunk._replace(body=[line if line.strip() else sign + line[1:] for line in body])


def _header(start: int, body: list[bytes]) -> bytes:
    old, new = sizes_of(body)
    return b"@@ -%d,%d +%d,%d @@\n" % (start if old else start - 1, old, start if new else 0, new)


def as_written(hunk: Hunk) -> bytes:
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
