"""Edits JSON as text, because parsing and printing it would reformat what the user wrote."""

import json
import re
from typing import NamedTuple

STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
BETWEEN_VALUES = re.compile(r"[\s,:]*")

#: The keys and indexes that lead to a value.
JsonPath = tuple[str | int, ...]


class MemberSpan(NamedTuple):
    """The offsets of one member of an object, or of one item of a list."""

    start: int  # of its key, or of its value in a list
    value_start: int
    end: int


class JsonText:
    """The text of a JSON object, which may have comments and a byte order mark."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'(?m)^([ \t]+)"', text)
        self._indent = indented[1] if indented else "  "

    @property
    def code(self) -> str:
        """The text as plain JSON. Comments and the BOM become spaces, so offsets stay the same."""
        code = STRING_OR_COMMENT.sub(_blank_out_comment, self.text)
        return re.sub("^\ufeff", " ", code)

    def ensure(self, path: JsonPath, key: str, value: object) -> None:
        """Add a key to the object at `path`, unless the object has it already."""
        if key not in self._find(path)[1]:
            self.append(path, value, f'"{key}": ')

    def append(self, path: JsonPath, value: object, label: str = "") -> None:
        """Add a value to the end of the list or object at `path`, in the surrounding layout.

        For an object, `label` is the quoted key with its colon.
        """
        (_, start, end), members = self._find(path)
        text, inside = self.text, self.text[start + 1 : end - 1]
        last = max((member.end for member in members.values()), default=start + 1)
        insert_at = start + 1 + len(inside.rstrip())  # past any comment on the last member
        if "\n" not in inside and (members or (path and "\n" not in text.strip())):
            added = (" " if members else "") + label + json.dumps(value)
        else:
            margin = self.newline + self._indent_at(start)
            lines = f"\n{label}{json.dumps(value, indent=self._indent)}"
            added = lines.replace("\n", margin + self._indent) + ("" if "\n" in inside else margin)
        comma = "," if members else ""
        self.text = text[:last] + comma + text[last:insert_at] + added + text[insert_at:]

    def remove(self, path: JsonPath) -> None:
        """Remove the value at `path`, with its key and one adjacent comma."""
        (start, _, end), code = self._find(path)[0], self.code
        before, after = self.text[:start], self.text[end:]
        previous, following = len(code[:start].rstrip()) - 1, len(code) - len(code[end:].lstrip())
        if code[following] == ",":
            after = self.text[end:following] + self.text[following + 1 :]
        elif code[previous] == ",":
            before = self.text[:previous] + self.text[previous + 1 : start]
        # The space before it goes too, unless a // comment would then swallow what follows.
        if after.startswith(("\r", "\n")) or JsonText(before.rstrip() + "]").code.endswith("]"):
            before = before.rstrip()
        self.text = before + after

    def is_empty(self, path: JsonPath) -> bool:
        """Return whether the list or object at `path` has neither members nor comments."""
        _, start, end = self._find(path)[0]
        return not self.text[start + 1 : end - 1].strip()

    def _indent_at(self, offset: int) -> str:
        line = self.text[:offset].rpartition("\n")[2]
        return line.removesuffix(line.lstrip(" \t"))

    def _find(self, path: JsonPath) -> tuple[MemberSpan, dict[str | int, MemberSpan]]:
        """Return the span of the list or object at `path`, and the spans of its members."""
        code = self.code
        span = MemberSpan(start := code.index("{"), start, code.rindex("}") + 1)
        for step in path:
            span = _members(code, span.value_start)[step]
        return span, _members(code, span.value_start)


def _blank_out_comment(match: re.Match[str]) -> str:
    """Return a string as it is, or spaces in place of a comment."""
    return match[1] or re.sub(".", " ", match[0])


def _members(code: str, opening: int) -> dict[str | int, MemberSpan]:
    """Return the members of the list or object whose bracket is at `opening`, by index or key."""

    def skip_separators(offset: int) -> int:
        gap = BETWEEN_VALUES.match(code, offset)
        return gap.end() if gap else offset

    decode, end = json.JSONDecoder().raw_decode, opening + 1
    members: dict[str | int, MemberSpan] = {}
    while code[start := skip_separators(end)] not in "]}":
        key, end = decode(code, start) if code[opening] == "{" else (len(members), start)
        end = decode(code, value := skip_separators(end))[1]
        members[key] = MemberSpan(start, value, end)
    return members
