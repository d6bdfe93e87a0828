"""Places hunks in their file by their exact old lines, and formats them for `git apply`."""

import io
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from git_evidence.patches.diff.formats import DiffError
from git_evidence.patches.diff.names import FilePaths
from git_evidence.patches.diff.sections import Hunk, line_counts

NO_NEWLINE = b"\\ No newline at end of file\n"
CONTEXT_LINES = 3


class _Edit(NamedTuple):
    """Replaces the file's `lines[start:end]` with the lines in `added`."""

    start: int
    end: int
    line: int  # the line of the patch at which its hunk starts
    added: list[bytes]


def split_lines(content: bytes | None) -> list[bytes]:
    """Split at LF only, and keep the line endings."""
    return io.BytesIO(content or b"").readlines()


def strip_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def place_hunks(
    lines: list[bytes], hunks: list[Hunk], paths: FilePaths, spend: Callable[[int, int], None]
) -> tuple[bytes, bytes | None]:
    """Return the hunks merged into one, with the file's own context, and the file's new content.

    The content is None if some hunk fits nowhere. A model does not see a file's BOM, so the BOM
    stays unless the patch mentions it. `spend(effort, line)` is told how much searching was done.
    """
    mentions_bom = any(line.startswith(BOM_UTF8, 1) for hunk in hunks for line in hunk.body)
    if mentions_bom or not (hunks and lines and lines[0].startswith(BOM_UTF8)):
        return _merge_hunks(lines, hunks, paths, spend)
    text, after = _merge_hunks([lines[0].removeprefix(BOM_UTF8), *lines[1:]], hunks, paths, spend)
    if after is None:
        return text, None
    after = BOM_UTF8 + after if paths.new else after
    return format_replacement(b"".join(lines), after), after


def format_replacement(before: bytes, after: bytes) -> bytes:
    """Return the hunk that replaces a file's whole content, or nothing if that stays the same."""
    removed, added = split_lines(before), split_lines(after)
    body = [*(b"-" + line for line in removed), *(b"+" + line for line in added)]
    return b"" if before == after else _format_hunk(1, body)


def _format_hunk(start: int, body: list[bytes]) -> bytes:
    ended = (line if line[-1:] == b"\n" else line + b"\n" + NO_NEWLINE for line in body)
    return _hunk_header(start, body) + b"".join(ended)


def _merge_hunks(
    lines: list[bytes], hunks: list[Hunk], paths: FilePaths, spend: Callable[[int, int], None]
) -> tuple[bytes, bytes | None]:
    """Do the work of `place_hunks`, with no special care for a BOM."""
    edits = [] if hunks or paths.new else [_Edit(0, len(lines), 0, [])]
    locator = _HunkLocator(lines, spend)
    for hunk in hunks:
        if not lines or not paths.new:  # no line is kept, so a blank one has lost its sign
            hunk = _restore_signs(hunk, b"-" if lines else b"+", len(lines))
        if (at := locator.find(hunk)) is None:
            # Git gives the reason, for the first hunk that fails.
            others = [other for other in hunks if other.line != hunk.line]
            return b"".join(map(format_unplaced, [hunk, *others])), None
        edits += _edits_of(lines, hunk, at)
    if not edits or not (lines or edits[0].added):
        return b"", b"".join(lines)
    edits.sort()
    first = at = max(edits[0].start - CONTEXT_LINES, 0)
    body: list[bytes] = []
    for edit, previous in zip(edits, [None, *edits], strict=False):
        if previous and (edit.start < at or edit[:2] == previous[:2]):
            raise DiffError(f"has hunks that overlap, at lines {previous.line} and {edit.line}")
        body += (b" " + line for line in lines[at : edit.start])
        body += (b"-" + line for line in lines[edit.start : edit.end])
        body += (b"+" + line for line in edit.added)
        at = edit.end
    body += (b" " + line for line in lines[at : at + CONTEXT_LINES])
    kept = (line[1:] for line in body if line[:1] != b"-")
    after = b"".join([*lines[:first], *kept, *lines[at + CONTEXT_LINES :]])
    return _format_hunk(first + 1, body), after


def _restore_signs(hunk: Hunk, sign: bytes, size: int) -> Hunk:
    """Give `sign` to the blank lines of a hunk that fills or deletes a whole file.

    Trailing blank lines are dropped, unless the file's `size` in lines has room for them.
    """
    body = hunk.body.copy()
    while body and not body[-1].strip() and not 0 < len(body) <= size:
        body.pop()
    return hunk._replace(body=[line if line.strip() else sign + line[1:] for line in body])


def _hunk_header(start: int, body: list[bytes]) -> bytes:
    old, new = line_counts(body)
    return b"@@ -%d,%d +%d,%d @@\n" % (start if old else start - 1, old, start if new else 0, new)


def format_unplaced(hunk: Hunk) -> bytes:
    """Format a hunk as the model wrote it, with only its line counts corrected."""
    body = (NO_NEWLINE if line[:1] == b"\\" else line + b"\n" for line in hunk.body)
    return _hunk_header(hunk.start or 1, hunk.body) + b"".join(body)


class _HunkLocator:
    """Finds a hunk's old lines in a file. Only their line endings may differ."""

    def __init__(self, lines: list[bytes], spend: Callable[[int, int], None]) -> None:
        self._lines = [strip_ending(line) for line in lines]
        self._index: defaultdict[bytes, list[int]] = defaultdict(list)
        self._spend = spend

    def find(self, hunk: Hunk) -> int | None:
        """Return the index of the hunk's first old line, or None if the file lacks those lines."""
        whole = [strip_ending(line[1:]) for line in hunk.body if line[:1] in b" -"]
        # Blank lines at the end may belong to the reply, so they only break a tie.
        backwards = enumerate(reversed(hunk.body))
        blanks = next((index for index, line in backwards if strip_ending(line) != b" "), 0)
        old = whole[: len(whole) - blanks]
        if not old:
            if not self._lines:
                return 0
            if hunk.start is not None and hunk.counts and not hunk.counts[0]:  # diff -U0
                return self._choose(hunk, [hunk.start] if hunk.start <= len(self._lines) else [])
            if not (old := whole):
                return self._choose(hunk, [])
        if hunk.start and self._matches(old, hunk.start - 1):
            return hunk.start - 1
        places = self._search(old, hunk.line)
        if not places:
            return None
        self._spend(len(places) * (blanks // 8), hunk.line)
        return self._choose(hunk, [at for at in places if self._matches(whole, at)] or places)

    def _matches(self, old: list[bytes], at: int) -> bool:
        return at >= 0 and self._lines[at : at + len(old)] == old

    def _search(self, old: list[bytes], line: int) -> list[int]:
        """Return each index at which `old` starts, trying only the places of its rarest line."""
        if not self._index:
            for at, text in enumerate(self._lines):
                self._index[text].append(at)
        rarest = min(range(len(old)), key=lambda index: len(self._index[old[index]]))
        candidates = self._index[old[rarest]]
        self._spend(len(candidates) * (1 + sum(len(text) + 64 for text in old) // 1024), line)
        return [at - rarest for at in candidates if self._matches(old, at - rarest)]

    def _choose(self, hunk: Hunk, places: list[int]) -> int:
        """Return the only place, or the one clearly nearest to the hunk's header, or else raise."""
        if len(places) == 1:
            return places[0]
        if not places:
            raise DiffError(f"does not say where the hunk at line {hunk.line} goes")
        # A start of 1 is what a model writes when it has not counted.
        if (start := (hunk.start or 0) - 1) > 0:
            best, second = sorted(places, key=lambda at: abs(at - start))[:2]
            if 2 * abs(best - start) < abs(second - start):
                return best
        raise DiffError(
            f"has a hunk at line {hunk.line} that fits in {len(places)} places,"
            f" such as lines {places[0] + 1} and {places[1] + 1} of its file"
        )


def _edits_of(lines: list[bytes], hunk: Hunk, at: int) -> list[_Edit]:
    """Return the edits that the hunk makes if it is placed at the index `at`."""
    keep_endings = _has_reliable_endings(lines, hunk, at)
    edits: list[_Edit] = []
    for line in hunk.body:
        sign = line[:1]
        if sign in b"+-":
            edit = edits.pop() if edits and edits[-1].end == at else _Edit(at, at, hunk.line, [])
            if sign == b"+" and keep_endings:
                edit.added.append(line[1:] + b"\n")
            elif sign == b"+":
                edit.added.append(strip_ending(line[1:]) + _line_ending_above(lines, at))
            edits.append(edit if sign == b"+" else edit._replace(end=at + 1))
        at += sign in b" -"
    if edits and edits[-1].end == len(lines) and edits[-1].added:
        edits[-1] = _fix_final_newline(lines, hunk, edits[-1], keep_endings)
    return edits


def _has_reliable_endings(lines: list[bytes], hunk: Hunk, at: int) -> bool:
    """Return whether to keep the endings of the added lines: only if the old lines' are right."""
    old = [line for line in hunk.body if line[:1] in b" -"]
    pairs = {
        (in_hunk.endswith(b"\r"), in_file.endswith(b"\r\n"))
        for in_hunk, in_file in zip(old, lines[at : at + len(old)], strict=False)
        if in_file.endswith(b"\n")
    }
    if not pairs:
        return _line_ending_above(lines, at) == b"\n"
    return (True, True) in pairs or pairs == {(False, False)}


def _line_ending_above(lines: list[bytes], at: int) -> bytes:
    """Return the ending, LF or CRLF, of the line above the index `at`."""
    above = [line for line in lines[max(at - 2, 0) : at or 1] if line.endswith(b"\n")]
    return b"\r\n" if (above or lines[:1] or [b""])[-1].endswith(b"\r\n") else b"\n"


def _fix_final_newline(lines: list[bytes], hunk: Hunk, edit: _Edit, keep_endings: bool) -> _Edit:
    """Adjust an edit at the end of the file, so that the final newline stays or stays absent.

    That changes only if one side of the hunk has a "No newline" marker and the other has none.
    """
    signs = b"".join(line[:1] for line in hunk.body)
    old_lacks, new_lacks = b"-\\" in signs or b" \\" in signs, b"+\\" in signs
    file_lacks = bool(lines) and not lines[-1].endswith(b"\n")
    added = edit.added
    if file_lacks if old_lacks == new_lacks else new_lacks:
        last = added[-1][:-1] if keep_endings and new_lacks else strip_ending(added[-1])
        added = [*added[:-1], last] if last else added[:-1]
    if file_lacks and edit.start == len(lines):
        last_old_line = lines[-1] + _line_ending_above(lines, edit.end)
        return edit._replace(start=edit.start - 1, added=[last_old_line, *added])
    return edit._replace(added=added)
