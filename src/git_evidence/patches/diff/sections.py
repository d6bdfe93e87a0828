"""Separates the diff in a reply from the code fences and the prose around it."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from git_evidence.patches.diff.formats import (
    COMMIT_HEADER,
    DiffError,
    Format,
    excerpt,
    refuse_other_format,
)

FENCE = re.compile(rb"(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+) *+([^`]*)\Z")
HUNK_HEADER = re.compile(
    rb"@@(?: *-(\d{1,9})\b(?:(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@)?|\s|@@|\Z)"
)
EXTENDED_HEADER = re.compile(
    rb"((?:old|new|new file|deleted file) mode(?= [0-7]{6}\s*\Z)|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.+)"
)
BINARY_WITHOUT_DATA = re.compile(rb"Binary files .* differ\Z")
BINARY_BLOCK = re.compile(rb"(?:literal|delta) \d+\Z")
BASE85 = re.compile(rb"[A-Za-z](?:[!-~]{5})++\Z")
MAIL_SIGNATURE = re.compile(rb"--\n\d+\.\d")
# A line that could be Markdown or part of a hunk.
BULLET = re.compile(rb"[-+] \S|-{2,}\s*\Z")
CHANGE = re.compile(rb"\+|-(?![->])")
FILLER = re.compile(rb"\.\.\.|\xe2\x80\xa6|diff |Index: |={3}|Only in |(?:EOF|PATCH|DIFF)\Z")
OTHER_FORMATS = {
    "the context format of diff -c": rb"\*\*\* \d+(?:,\d+)? \*{4}\Z",
    "the combined format of a merge": rb"diff --(?:cc|combined) ",
}
OTHER_FORMAT = re.compile(b"|".join(b"(%s)" % pattern for pattern in OTHER_FORMATS.values()))
# Each level of indentation can cause another pass over the lines below it.
MAX_INDENT = 32


class Hunk(NamedTuple):
    line: int  # where it starts in the patch
    start: int | None  # its first line in the old file, according to its header
    counts: tuple[int, int] | None  # old and new lines, according to its header
    body: list[bytes]  # each line with its sign, and without its "\n"


class Section(NamedTuple):
    """The part of a patch that is about one file."""

    line: int  # where it starts in the patch
    crlf: bool  # whether its headers end in CRLF
    headers: dict[str, bytes]  # the rest of each header line, by its first words
    hunks: list[Hunk]
    binary: list[bytes]  # the lines of a binary patch


# Returns whether a section's file has this line, ignoring indentation.
FileHasLine = Callable[[Section, bytes], bool]


def find_sections(lines: list[bytes], file_has_line: FileHasLine) -> list[Section]:
    """Return the diff's sections. Raises DiffError if a line could be either diff or prose."""
    reader = _SectionReader(lines, file_has_line)
    while reader.at < len(reader.lines):
        reader.read_next()
    if not reader.sections:
        raise DiffError("holds no diff")
    return reader.sections


def line_counts(body: list[bytes]) -> tuple[int, int]:
    """Return how many lines a hunk's body has on its old side and on its new side."""
    signs = b"".join(line[:1] for line in body)
    both = signs.count(b" ")
    return both + signs.count(b"-"), both + signs.count(b"+")


def patch_lines(data: bytes) -> list[bytes]:
    """Split the patch at LF, after refusing UTF-16 and lines that end in CR alone."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DiffError("is saved as UTF-16, and must be saved as UTF-8")
    if b"\r" in data and b"\n" not in data:
        raise DiffError("ends its lines with CR alone, and must use LF or CRLF")
    *lines, last = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    # Whatever stripped the final "\n" may have stripped the "\r" before it too.
    if last[:1] == b"+" and last[-1:] != b"\r" and lines and lines[-1].endswith(b"\r"):
        last += b"" if lines[-1] == b"-%s\r" % last[1:] else b"\r"
    return [*lines, last] if last else lines


def _no_file_header(what: str, at: int) -> DiffError:
    message = f"has a {what} at line {at + 1} with no file header above it"
    return DiffError(message, "with `--- a/PATH` and `+++ b/PATH` above each file's changes")


class _SectionReader:
    """Reads the lines in order and collects `sections`. `at` is the index of the next line."""

    def __init__(self, lines: list[bytes], file_has_line: FileHasLine) -> None:
        self.lines = lines
        self.at = 0
        self.sections: list[Section] = []
        self._file_has_line = file_has_line
        self._added: set[bytes] = set()  # a later section may remove these again
        self._indent = b""  # of the latest header
        self._message_indent: bytes | None = None  # set in a commit message: its diff's indent
        self._fence = b""  # the marker of the open code fence
        self._fence_is_diff = False
        self._unfinished = False  # the fence's latest hunk does not add up to its counts
        self._suspect_line: int | None = None  # prose only if the fence never closes

    def read_next(self) -> None:
        """Read the next file header, hunk or line of prose."""
        line = self.lines[self.at]
        text = line.lstrip()
        indent = line[: len(line) - len(text)][:MAX_INDENT]
        if self._message_indent in (None, indent) and self._starts_file(self.at, indent):
            self._read_section(indent)
        elif self._message_indent is not None or not text:
            self.at += 1
        elif header := HUNK_HEADER.match(text):
            if not self.sections or self.sections[-1].binary or line != indent + text:
                raise _no_file_header("hunk", self.at)
            self._indent = indent
            self.at += 1
            self._read_hunk(header)
        elif COMMIT_HEADER.match(text):
            self._message_indent = indent
        elif self._is_signature(self.at):
            self.at += 2
        else:
            self._skip_prose(text.rstrip())

    def _line(self, at: int) -> bytes:
        return self.lines[at] if at < len(self.lines) else b""

    def _stripped(self, at: int) -> bytes:
        return self._line(at).strip()

    def _next_nonblank(self, at: int) -> int:
        while at < len(self.lines) and not self._stripped(at):
            at += 1
        return at

    def _file_has(self, text: bytes) -> bool:
        """Return whether the current file has this line, or an earlier hunk added the line."""
        return text.strip() in self._added or self._file_has_line(self.sections[-1], text.strip())

    def _starts_file(self, at: int, indent: bytes) -> bool:
        return self._line(at).startswith(indent + b"diff --git ") or self._has_names(at, indent)

    def _has_names(self, at: int, indent: bytes) -> bool:
        """Return whether a `---` line and a `+++` line start here."""
        first, second = self._line(at), self._line(at + 1)
        return first.startswith(indent + b"--- ") and second.startswith(indent + b"+++ ")

    def _is_signature(self, at: int) -> bool:
        """Return whether the signature that `git format-patch` appends starts here."""
        is_separator = self._stripped(at) == b"--"
        return is_separator and bool(MAIL_SIGNATURE.match(b"--\n" + self._line(at + 1)))

    def _ambiguous_line(self, at: int) -> DiffError:
        if not self.sections:
            return _no_file_header("change", at)
        shown = excerpt(self._line(at))
        return DiffError(f"has a line that may or may not be part of it: line {at + 1}, {shown}")

    def _read_section(self, indent: bytes) -> None:
        """Read a file's headers, and its first hunk too if that lacks an `@@` line."""

        def rest(at: int) -> bytes:
            return self._line(at).removeprefix(indent).removesuffix(b"\r")

        section = Section(self.at + 1, self.lines[self.at].endswith(b"\r"), {}, [], [])
        self.sections.append(section)
        self._indent, self._message_indent, self._unfinished = indent, None, False
        self._fence_is_diff = bool(self._fence)
        if not self._has_names(self.at, indent):
            section.headers["diff"] = rest(self.at).removeprefix(b"diff --git ")
            self.at += 1
            while header := EXTENDED_HEADER.match(rest(self.at)):
                section.headers[header[1].decode()] = header[2]
                self.at += 1
            self._read_binary(section.binary)
        if not section.binary and self._has_names(at := self._next_nonblank(self.at), indent):
            section.headers.update({"---": rest(at)[4:], "+++": rest(at + 1)[4:]})
            self.at = at + 2
            if not HUNK_HEADER.match(self._stripped(self._next_nonblank(self.at))):
                self._read_hunk(None)

    def _read_binary(self, lines: list[bytes]) -> None:
        """Append the binary patch that starts here, if there is any, to `lines`."""
        if BINARY_WITHOUT_DATA.match(self._stripped(self.at)):
            lines.append(b"Binary files differ")
            self.at += 1
        elif self._stripped(self.at) == b"GIT binary patch":
            lines.append(b"GIT binary patch")
            self.at += 1
            while BINARY_BLOCK.match(self._stripped(at := self._next_nonblank(self.at))):
                self.at = at + 1
                while BASE85.match(self._stripped(self.at)):
                    self.at += 1
                lines += [*map(self._stripped, range(at, self.at)), b""]

    def _read_hunk(self, header: re.Match[bytes] | None) -> None:
        """Read a hunk's body. The header's counts may be wrong, so they are only a guide."""
        first = self.at
        start = int(header[1]) if header and header[1] else None
        counts = None
        if header and header[1] and header[0].endswith(b"@@"):
            counts = int(header[2] or 1), int(header[3] or 1)
        body, counted = self._possible_body(counts)
        stop = first + len(body)
        blank = b" \t\r" if counted else b"\r"  # past the counts, a space is no line's sign
        while len(body) != counted and body and not body[-1].strip(blank):
            body.pop()
        if len(body) != counted:
            after = self._stripped(stop)
            is_marker = FENCE.match(after) or HUNK_HEADER.match(after)
            if not (self._fence and (is_marker or self._starts_file(stop, self._indent))):
                del body[self._end_of_hunk(body, counted) :]
            if body and body[-1].startswith(b"+++ b/") and HUNK_HEADER.match(after):
                raise self._ambiguous_line(first + len(body) - 1)
        self.at, self._unfinished = first + len(body), len(body) != counted
        self._fence_is_diff = bool(self._fence)
        body = [b" " + line if line in (b"", b"\r") else line for line in body]
        if counts and self._unfinished and body and body[-1][:1] == b"+":
            old, new = line_counts(body)
            if counts[1] - new > counts[0] - old and self._may_have_lost_its_plus(self.at):
                raise self._ambiguous_line(self.at)
        if body:
            self.sections[-1].hunks.append(Hunk(first, start, counts, body))
            self._added.update(line[1:].strip() for line in body if line[:1] == b"+")

    def _possible_body(self, counts: tuple[int, int] | None) -> tuple[list[bytes], int | None]:
        """Return the next lines that could be a hunk's, and how many of them satisfy `counts`."""
        body: list[bytes] = []
        old, new, counted = 0, 0, None
        for at in range(self.at, len(self.lines)):
            line = self.lines[at]
            if line.startswith(self._indent):
                line = line[len(self._indent) :]
            elif line.strip():
                break
            else:
                line = b""
            line = line.removesuffix(b"\r") if self.sections[-1].crlf else line
            sign = b" " if line in (b"", b"\r") else line[:1]
            if sign not in b" +-\\" or self._ends_body(at, line, counted == len(body)):
                break
            body.append(line)
            old, new = old + (sign in b" -"), new + (sign in b" +")
            if (old, new) == counts:
                counted = len(body)
        return body, counted

    def _ends_body(self, at: int, line: bytes, counted: bool) -> bool:
        """Return whether a line ends the hunk although it starts like a hunk's line.

        `counted` says that the lines before it satisfy the header's counts exactly.
        """
        if line[:1] == b"\\":
            return not line.startswith((b"\\ ", b"\\No newline"))
        if line[:1] == b" ":
            return self._closes_fence(line.strip()) and not self._file_has(line)
        if line[:2] != b"--":
            return False
        if not self._has_names(at, self._indent):
            return self._is_signature(at)
        # The two lines could also remove a line "-- x" and add a line "++ y".
        is_usual_header = line.startswith((b"--- a/", b"--- /dev/null"))
        if self._file_has(line[1:]):
            return is_usual_header and counted
        following = self._stripped(self._next_nonblank(at + 2))
        return is_usual_header or bool(HUNK_HEADER.match(following))

    def _end_of_hunk(self, body: list[bytes], counted: int | None) -> int:
        """Return the index in `body` where prose begins, if no fence or count marks the end."""
        changes = [at for at, line in enumerate(body) if line[:1] in (b"+", b"-", b"\\")]
        last_certain = max((at for at in changes if not BULLET.match(body[at])), default=-1)
        plausible = (at for at in changes if body[at][:1] != b"-" or self._file_has(body[at][1:]))
        last_plausible = max(plausible, default=-1)
        for at in range(last_certain + 1, len(body)):
            sign, text = body[at][:1], body[at][1:]
            after_break = at == counted or (at > 0 and not body[at - 1].strip())
            not_in_file = sign != b"+" and bool(text.strip()) and not self._file_has(text)
            if not_in_file and after_break and changes and at > max(last_plausible, changes[0]):
                return at
            if (sign == b"-" and (not_in_file or at == counted)) or (sign == b"+" and after_break):
                raise self._ambiguous_line(self.at + at)
        return len(body)

    def _may_have_lost_its_plus(self, at: int) -> bool:
        """Return whether this could be an added line whose `+` the model left out."""
        text = self._stripped(at)
        known = any(pattern.match(text) for pattern in (FENCE, HUNK_HEADER, FILLER, BULLET))
        if known or not text:
            return False
        return not (self._has_names(at, self._indent) or self._file_has(text))

    def _closes_fence(self, text: bytes) -> bool:
        return bool(self._fence) and text.startswith(self._fence) and not text.strip(text[:1])

    def _skip_prose(self, text: bytes) -> None:
        """Skip a line outside any hunk. Raises if the model may have meant it as a change."""
        if other := OTHER_FORMAT.match(text):
            name = list(OTHER_FORMATS)[(other.lastindex or 1) - 1]
            raise DiffError(f"is in {name} (line {self.at + 1}), which is not read")
        refuse_other_format(self.lines, self.at, Format.UNIFIED)
        if BINARY_WITHOUT_DATA.match(text):
            raise DiffError(f"lacks the content of the binary file at line {self.at + 1}")
        if self._closes_fence(text):
            if self._suspect_line is not None:
                raise self._ambiguous_line(self._suspect_line)
            self._fence, self._fence_is_diff, self._unfinished = b"", False, False
        elif (fence := FENCE.match(text)) and fence[1].startswith(self._fence):
            self._fence, self._suspect_line, self._unfinished = fence[1], None, False
            self._fence_is_diff = fence[2].lower().startswith((b"diff", b"patch", b"udiff"))
        elif self._is_stray_change(text):
            raise self._ambiguous_line(self.at)
        elif self._fence_is_diff and self._suspect_line is None and self._is_suspect(text):
            self._suspect_line = self.at
        self.at += 1

    def _is_stray_change(self, text: bytes) -> bool:
        """Return whether a line outside any hunk looks like an added or a removed line."""
        depth = len(self.lines[self.at].rstrip()) - len(text)
        if text[:1] not in b"+-" or (depth > len(self._indent) and not self._fence):
            return False
        plain = bool(CHANGE.match(text)) and not BULLET.match(text)
        if self._fence_is_diff or (self.sections and not self._fence):
            has_content = bool(self.sections and text[1:].strip(b"- "))
            return plain or (has_content and self._file_has(text[1:]))
        return plain and text[:1] == b"-" and self._stripped(self.at + 1)[:1] == b"+"

    def _is_suspect(self, text: bytes) -> bool:
        """Return whether a line in a fenced diff could belong to the hunk above it."""
        if text[:1] in b"+-":
            return bool(text.strip(b"-"))
        caption = not self._stripped(self.at - 1) and self._starts_file(self.at + 1, self._indent)
        return self._unfinished and not caption and self._may_have_lost_its_plus(self.at)
