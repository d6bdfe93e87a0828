"""Tells the diff in a reply from the fences and the prose around it."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

FENCE = re.compile(rb"(?:[-*+] +|\d+[.)] +)?(`{3,}+|~{3,}+) *+([^`]*)\Z")
HUNK = re.compile(rb"@@(?: *-(\d{1,9})\b(?:(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@)?|\s|@@|\Z)")
FIELD = re.compile(
    rb"((?:old|new|new file|deleted file) mode(?= [0-7]{6}\s*\Z)|(?:rename|copy) (?:from|to)"
    rb"|(?:dis)?similarity index|index) (.+)"
)
NO_DATA = re.compile(rb"Binary files .* differ\Z")
BLOCK = re.compile(rb"(?:literal|delta) \d+\Z")
BASE85 = re.compile(rb"[A-Za-z](?:[!-~]{5})++\Z")
COMMIT = re.compile(rb"(?:From|commit) [0-9a-f]{40}")
SIGNATURE = re.compile(rb"--\n\d+\.\d")
#: A line that is as good a part of Markdown as of a hunk.
BULLET = re.compile(rb"[-+] \S|-{2,}\s*\Z")
CHANGE = re.compile(rb"\+|-(?![->])")
FILLER = re.compile(rb"\.\.\.|\xe2\x80\xa6|diff |Index: |={3}|Only in |(?:EOF|PATCH|DIFF)\Z")
OTHER_FORMATS = {
    'the "*** Begin Patch" format': rb"\*\*\* (?:Begin Patch|(?:Add|Update|Delete) File:)",
    "the SEARCH/REPLACE format": rb"[<-]{3,} ?SEARCH\Z",
    "the context format of diff -c": rb"\*\*\* \d+(?:,\d+)? \*{4}\Z",
    "the combined format of a merge": rb"diff --(?:cc|combined) ",
}
OTHER_FORMAT = re.compile(b"|".join(b"(%s)" % pattern for pattern in OTHER_FORMATS.values()))
# Each level of indentation may read the lines below it once more.
MAX_INDENT = 32


class DiffError(Exception):
    """Says what is wrong, in words that follow "the patch"."""


class Hunk(NamedTuple):
    line: int
    start: int | None
    sizes: tuple[int, int] | None  # as its header claims
    body: list[bytes]  # each line with its sign, and without its "\n"


class Section(NamedTuple):
    """What a patch says of one file."""

    line: int
    crlf: bool
    fields: dict[str, bytes]  # the rest of each header line, by its first words
    hunks: list[Hunk]
    binary: list[bytes]


#: Whether a section's file has this line, indentation aside.
Holds = Callable[[Section, bytes], bool]


def find_sections(data: bytes, holds: Holds) -> list[Section]:
    reader = _Reader(_lines(data), holds)
    while reader.at < len(reader.lines):
        reader.step()
    if not reader.sections:
        raise DiffError("holds no diff")
    return reader.sections


def sizes_of(body: list[bytes]) -> tuple[int, int]:
    signs = b"".join(line[:1] for line in body)
    both = signs.count(b" ")
    return both + signs.count(b"-"), both + signs.count(b"+")


def _lines(data: bytes) -> list[bytes]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise DiffError("is saved as UTF-16, and must be saved as UTF-8")
    if b"\r" in data and b"\n" not in data:
        raise DiffError("ends its lines with CR alone, and must use LF or CRLF")
    *lines, last = data.removeprefix(codecs.BOM_UTF8).split(b"\n")
    # What took the final "\n" may have taken the "\r" before it.
    if last[:1] == b"+" and last[-1:] != b"\r" and lines and lines[-1].endswith(b"\r"):
        last += b"" if lines[-1] == b"-%s\r" % last[1:] else b"\r"
    return [*lines, last] if last else lines


class _Reader:
    def __init__(self, lines: list[bytes], holds: Holds) -> None:
        self.lines = lines
        self.at = 0
        self.sections: list[Section] = []
        self._file_holds = holds
        self._added: set[bytes] = set()  # a later section may remove these again
        self._indent = b""  # of the latest header
        self._message: bytes | None = None  # in a commit's message, the indent of its diff
        self._fence = b""
        self._fence_is_diff = False
        self._unfinished = False  # the fence's latest hunk does not add up to its counts
        self._doubt: int | None = None  # a line that is prose only if the fence never closes

    def step(self) -> None:
        line = self.lines[self.at]
        text = line.lstrip()
        indent = line[: len(line) - len(text)][:MAX_INDENT]
        if self._message in (None, indent) and self._starts_file(self.at, indent):
            self._section(indent)
        elif self._message is not None or not text:
            self.at += 1
        elif header := HUNK.match(text):
            if not self.sections or self.sections[-1].binary or line != indent + text:
                raise DiffError(f"has a hunk at line {self.at + 1} with no file named above it")
            self._indent = indent
            self.at += 1
            self._hunk(header)
        elif COMMIT.match(text):
            self._message = indent
        elif self._is_signature(self.at):
            self.at += 2
        else:
            self._prose(text.rstrip())

    def _line(self, at: int) -> bytes:
        return self.lines[at] if at < len(self.lines) else b""

    def _text(self, at: int) -> bytes:
        return self._line(at).strip()

    def _next_filled(self, at: int) -> int:
        while at < len(self.lines) and not self._text(at):
            at += 1
        return at

    def _holds(self, text: bytes) -> bool:
        return text.strip() in self._added or self._file_holds(self.sections[-1], text.strip())

    def _starts_file(self, at: int, indent: bytes) -> bool:
        return self._line(at).startswith(indent + b"diff --git ") or self._has_names(at, indent)

    def _has_names(self, at: int, indent: bytes) -> bool:
        first, second = self._line(at), self._line(at + 1)
        return first.startswith(indent + b"--- ") and second.startswith(indent + b"+++ ")

    def _is_signature(self, at: int) -> bool:
        return self._text(at) == b"--" and bool(SIGNATURE.match(b"--\n" + self._line(at + 1)))

    def _unclear(self, at: int) -> DiffError:
        shown = self._text(at)[:60].decode(errors="replace")
        return DiffError(f"has a line that may or may not be part of it: line {at + 1}, {shown!r}")

    def _section(self, indent: bytes) -> None:
        def rest(at: int) -> bytes:
            return self._line(at).removeprefix(indent).removesuffix(b"\r")

        section = Section(self.at + 1, self.lines[self.at].endswith(b"\r"), {}, [], [])
        self.sections.append(section)
        self._indent, self._message, self._unfinished = indent, None, False
        self._fence_is_diff = bool(self._fence)
        if not self._has_names(self.at, indent):
            section.fields["diff"] = rest(self.at).removeprefix(b"diff --git ")
            self.at += 1
            while field := FIELD.match(rest(self.at)):
                section.fields[field[1].decode()] = field[2]
                self.at += 1
            self._binary(section.binary)
        if not section.binary and self._has_names(at := self._next_filled(self.at), indent):
            section.fields.update({"---": rest(at)[4:], "+++": rest(at + 1)[4:]})
            self.at = at + 2
            if not HUNK.match(self._text(self._next_filled(self.at))):
                self._hunk(None)

    def _binary(self, lines: list[bytes]) -> None:
        if NO_DATA.match(self._text(self.at)):
            lines.append(b"Binary files differ")
            self.at += 1
        elif self._text(self.at) == b"GIT binary patch":
            lines.append(b"GIT binary patch")
            self.at += 1
            while BLOCK.match(self._text(at := self._next_filled(self.at))):
                self.at = at + 1
                while BASE85.match(self._text(self.at)):
                    self.at += 1
                lines += [*map(self._text, range(at, self.at)), b""]

    def _hunk(self, header: re.Match[bytes] | None) -> None:
        first = self.at
        start = int(header[1]) if header and header[1] else None
        sizes = None
        if header and header[1] and header[0].endswith(b"@@"):
            sizes = int(header[2] or 1), int(header[3] or 1)
        body, counted = self._run(sizes)
        stop = first + len(body)
        blank = b" \t\r" if counted else b"\r"  # past the counts, a space is no line's sign
        while len(body) != counted and body and not body[-1].strip(blank):
            body.pop()
        if len(body) != counted:
            after = self._text(stop)
            ends = FENCE.match(after) or HUNK.match(after) or self._starts_file(stop, self._indent)
            if not (self._fence and ends):
                del body[self._end_of_hunk(body, counted) :]
            if body and body[-1].startswith(b"+++ b/") and HUNK.match(after):
                raise self._unclear(first + len(body) - 1)
        self.at, self._unfinished = first + len(body), len(body) != counted
        self._fence_is_diff = bool(self._fence)
        body = [b" " + line if line in (b"", b"\r") else line for line in body]
        if sizes and self._unfinished and body and body[-1][:1] == b"+":
            old, new = sizes_of(body)
            if sizes[1] - new > sizes[0] - old and self._may_have_lost_its_plus(self.at):
                raise self._unclear(self.at)
        if body:
            self.sections[-1].hunks.append(Hunk(first, start, sizes, body))
            self._added.update(line[1:].strip() for line in body if line[:1] == b"+")

    def _run(self, sizes: tuple[int, int] | None) -> tuple[list[bytes], int | None]:
        """The lines from here that could be a hunk's, and how many of them its counts take."""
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
            if sign not in b" +-\\" or self._ends_run(at, line, counted == len(body)):
                break
            body.append(line)
            old, new = old + (sign in b" -"), new + (sign in b" +")
            if (old, new) == sizes:
                counted = len(body)
        return body, counted

    def _ends_run(self, at: int, line: bytes, counted: bool) -> bool:
        if line[:1] == b"\\":
            return not line.startswith((b"\\ ", b"\\No newline"))
        if line[:1] == b" ":
            return self._closes_fence(line.strip()) and not self._holds(line)
        if line[:2] != b"--":
            return False
        if not self._has_names(at, self._indent):
            return self._is_signature(at)
        # These may as well remove a line "-- x" and add a line "++ y".
        usual = line.startswith((b"--- a/", b"--- /dev/null"))
        if self._holds(line[1:]):
            return usual and counted
        return usual or bool(HUNK.match(self._text(self._next_filled(at + 2))))

    def _end_of_hunk(self, body: list[bytes], counted: int | None) -> int:
        """Where prose takes over, if no fence says so and the counts do not take it all."""
        changes = [at for at, line in enumerate(body) if line[:1] in (b"+", b"-", b"\\")]
        sure = max((at for at in changes if not BULLET.match(body[at])), default=-1)
        meant = (at for at in changes if body[at][:1] != b"-" or self._holds(body[at][1:]))
        last_meant = max(meant, default=-1)
        for at in range(sure + 1, len(body)):
            sign, text = body[at][:1], body[at][1:]
            apart = at == counted or (at > 0 and not body[at - 1].strip())
            foreign = sign != b"+" and bool(text.strip()) and not self._holds(text)
            if foreign and apart and changes and at > max(last_meant, changes[0]):
                return at
            if (sign == b"-" and (foreign or at == counted)) or (sign == b"+" and apart):
                raise self._unclear(self.at + at)
        return len(body)

    def _may_have_lost_its_plus(self, at: int) -> bool:
        text = self._text(at)
        known = any(pattern.match(text) for pattern in (FENCE, HUNK, FILLER, BULLET))
        return bool(text) and not (known or self._has_names(at, self._indent) or self._holds(text))

    def _closes_fence(self, text: bytes) -> bool:
        return bool(self._fence) and text.startswith(self._fence) and not text.strip(text[:1])

    def _prose(self, text: bytes) -> None:
        """Passes over a line, unless the model may have meant it as a change."""
        if other := OTHER_FORMAT.match(text):
            name = list(OTHER_FORMATS)[(other.lastindex or 1) - 1]
            raise DiffError(f"is in {name} (line {self.at + 1}); only a unified diff is read")
        if NO_DATA.match(text):
            raise DiffError(f"lacks the content of the binary file at line {self.at + 1}")
        if self._closes_fence(text):
            if self._doubt is not None:
                raise self._unclear(self._doubt)
            self._fence, self._fence_is_diff, self._unfinished = b"", False, False
        elif (fence := FENCE.match(text)) and fence[1].startswith(self._fence):
            self._fence, self._doubt, self._unfinished = fence[1], None, False
            self._fence_is_diff = fence[2].lower().startswith((b"diff", b"patch", b"udiff"))
        elif self._is_lost_change(text):
            raise self._unclear(self.at)
        elif self._fence_is_diff and self._doubt is None and self._is_doubtful(text):
            self._doubt = self.at
        self.at += 1

    def _is_lost_change(self, text: bytes) -> bool:
        depth = len(self.lines[self.at].rstrip()) - len(text)
        if text[:1] not in b"+-" or (depth > len(self._indent) and not self._fence):
            return False
        plain = bool(CHANGE.match(text)) and not BULLET.match(text)
        if self._fence_is_diff or (self.sections and not self._fence):
            return plain or bool(self.sections and text[1:].strip(b"- ") and self._holds(text[1:]))
        return plain and text[:1] == b"-" and self._text(self.at + 1)[:1] == b"+"

    def _is_doubtful(self, text: bytes) -> bool:
        if text[:1] in b"+-":
            return bool(text.strip(b"-"))
        caption = not self._text(self.at - 1) and self._starts_file(self.at + 1, self._indent)
        return self._unfinished and not caption and self._may_have_lost_its_plus(self.at)
