"""JSON that is edited as text, since to parse and print it would respell the user's part."""

import json
import re
from typing import NamedTuple

STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
BETWEEN_VALUES = re.compile(r"[\s,:]*")

#: The keys and indexes that lead to a value.
Route = tuple[str | int, ...]


class Member(NamedTuple):
    start: int  # of its key, if it has one
    value: int
    end: int


class JsonText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'(?m)^([ \t]+)"', text)
        self._step = indented[1] if indented else "  "

    @property
    def code(self) -> str:
        """The text with blanks for its comments and its BOM, so that offsets hold for both."""
        code = STRING_OR_COMMENT.sub(lambda m: m[1] or re.sub(".", " ", m[0]), self.text)
        return re.sub("^\ufeff", " ", code)

    def ensure(self, route: Route, key: str, value: object) -> None:
        if key not in self._find(route)[1]:
            self.append(route, value, f'"{key}": ')

    def append(self, route: Route, value: object, label: str = "") -> None:
        (_, start, end), members = self._find(route)
        text, inside = self.text, self.text[start + 1 : end - 1]
        last = max((member.end for member in members.values()), default=start + 1)
        spot = start + 1 + len(inside.rstrip())  # past any comment on the last member
        if "\n" not in inside and (members or (route and "\n" not in text.strip())):
            added = (" " if members else "") + label + json.dumps(value)
        else:
            margin = self.newline + self._indent_at(start)
            lines = f"\n{label}{json.dumps(value, indent=self._step)}"
            added = lines.replace("\n", margin + self._step) + ("" if "\n" in inside else margin)
        self.text = text[:last] + ("," if members else "") + text[last:spot] + added + text[spot:]

    def remove(self, route: Route) -> None:
        (start, _, end), code = self._find(route)[0], self.code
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

    def is_empty(self, route: Route) -> bool:
        """Of comments, too."""
        _, start, end = self._find(route)[0]
        return not self.text[start + 1 : end - 1].strip()

    def _indent_at(self, offset: int) -> str:
        line = self.text[:offset].rpartition("\n")[2]
        return line.removesuffix(line.lstrip(" \t"))

    def _find(self, route: Route) -> tuple[Member, dict[str | int, Member]]:
        """Where an object or a list is, and its members."""
        code = self.code
        found = Member(start := code.index("{"), start, code.rindex("}") + 1)
        for step in route:
            found = _members(code, found.value)[step]
        return found, _members(code, found.value)


def _members(code: str, opening: int) -> dict[str | int, Member]:
    def after(offset: int) -> int:
        gap = BETWEEN_VALUES.match(code, offset)
        return gap.end() if gap else offset

    decode, end = json.JSONDecoder().raw_decode, opening + 1
    members: dict[str | int, Member] = {}
    while code[start := after(end)] not in "]}":
        key, end = decode(code, start) if code[opening] == "{" else (len(members), start)
        end = decode(code, value := after(end))[1]
        members[key] = Member(start, value, end)
    return members
