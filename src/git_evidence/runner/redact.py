"""Finds secrets, and replaces them before anything is stored."""

import codecs
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from git_evidence.model.fields import map_strings

REDACTION_MARK = b"[redacted]"
SHORTEST = 6  # a shorter value would match ordinary words and numbers
SURE = 10  # a shorter one is often a word, such as the password of a test database
TEMPLATE = re.compile(rb"(?:^|:)(?:\$\{?\w+\}?|\{[^}]*\}|%\w)\Z")  # stands in for a password

SECRET_NAME = re.compile(
    r"(?i)SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|TOKEN(?!IZ|S)|APIKEY|WEBHOOK"
    r"|[_-]KEY(?:$|[_-])|[_-]PWD$|(?:^|[_-])(?:PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN)$"
)
NAMES_A_PLACE = re.compile(r"(?i)[_-](?:FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_")
# NAME=value, --name=value and --name value, inside one argument or a shell command.
ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?=(--[\w-]++\s++|[\w-]++=)(?:"([^"]*+)"|'([^']*+)'|([^\s;&|"']{1,4096})))"""
)
USER_AND_PASSWORD = re.compile(r"""\s(?:-u|--user)[\s=]["']?[^\s:]++:([^\s"'$][^\s"']*)""")

# Where a shape has a group, only that is the secret. Most start with literal text, which
# keeps the search fast.
TOKENS = [
    re.compile(shape)
    for shape in (
        rb"gh[pousr]_[A-Za-z0-9]{20,}",
        rb"github_pat_\w{20,}",
        rb"gl(?:pat|rt|dt|cbt|ptt)-[\w.-]{20,}",
        rb"xox[abeoprs]-[\w-]{10,}",
        rb"A[KS]IA[0-9A-Z]{16}",
        rb"AIza[\w-]{35}",
        rb"sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{16,}|(?<![a-ln-z]sk-)[A-Za-z0-9]{20,})",
        rb"[sr]k_(?:live|test)_[A-Za-z0-9]{16,}",
        rb"npm_[A-Za-z0-9]{36}",
        rb"pypi-Ag[\w-]{30,}",
        rb"hf_[A-Za-z0-9]{30,}",
        rb"eyJ(?<![A-Za-ln-z0-9_-]eyJ)[\w-]{8,2000}+\.eyJ[\w-]{8,}+\.[\w-]*",
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
        rb"(?:(?:[^-]|-(?!----)){0,16000}+-----END [A-Z ]{0,40}-----|[\w+/=\s\\]*)",
    )
]
PASSWORD_IN_URL = re.compile(
    rb"""://([^\s/:@"<>[]{0,500}+:(?!\d+[/?#])(?:(?!://)[^\s"<>]){1,500})@"""
)
SHAPES = [*TOKENS, PASSWORD_IN_URL] + [
    re.compile(shape)
    for shape in (
        rb"""(?:uthorization|UTHORIZATION)["']?[:=] ?["']?(?i:bearer|basic|token) ([\w.~+/=-]+)""",
        rb"""[?&](?i:[\w-]{0,30}(?:token|secret|password|key|sig|signature))=([^\s&#"'<>]{6,})""",
        rb"""://(?<!ssh://)([^\s/:@"<>]{1,2000}+)@""",
    )
]


def is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not NAMES_A_PLACE.search(name)


class Redactor:
    def __init__(self, variables: Iterable[tuple[str, str]], command: Sequence[str] = ()) -> None:
        named = [*variables, *_assignments(command)]
        values = {value.strip() for name, value in named if is_secret_name(name)}
        self._values = {os.fsencode(form) for value in values for form in _forms(value)}
        self.sure_values = {value for value in self._values if len(value) >= SURE}
        #: How far a secret can reach past a cut.
        self.reach = max([1 << 16, *map(len, self._values)])

    def window(
        self, data: bytes, start: int, end: int, also: Iterable[re.Pattern[bytes]] = ()
    ) -> bytes:
        """`data[start:end]`, redacted. The rest shows the secrets that straddle its edges."""
        pieces: list[bytes] = []
        position = start
        for first, last in sorted(self._spans(data, [*SHAPES, *also])):
            if last <= position or first >= end:
                continue
            if first >= position or not pieces:
                pieces += [data[position:first], REDACTION_MARK]
            position = last
        return b"".join([*pieces, data[position:end]])

    def text(self, text: str) -> str:
        data = os.fsencode(text)
        return os.fsdecode(self.window(data, 0, len(data)))

    def value(self, value: Any) -> Any:
        """A JSON value with each of its strings redacted."""
        return map_strings(self.text, value)

    def secrets_in(self, file: bytes) -> set[bytes]:
        """Those that are sure enough to keep a whole file back for."""
        if file.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            file = file.replace(b"\0", b"")
        shapes = TOKENS if b"\0" in file else [*TOKENS, PASSWORD_IN_URL]
        found = {file[first:last] for first, last in self._spans(file, shapes)}
        return {
            one for one in found - {REDACTION_MARK} if len(one) >= SURE and not TEMPLATE.search(one)
        }

    def _spans(self, data: bytes, shapes: list[re.Pattern[bytes]]) -> Iterator[tuple[int, int]]:
        for value in self._values:
            first = data.find(value)
            while first >= 0:
                yield first, first + len(value)
                first = data.find(value, first + len(value))
        for shape in shapes:
            for match in shape.finditer(data):
                yield match.span(shape.groups)


def _assignments(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Names with the values that a command gives them."""
    for before, argument in pairwise(["", *command]):
        found = [(name, "".join(values)) for name, *values in ASSIGNMENT.findall(argument)]
        if re.fullmatch(r"--[\w-]+", before):
            found.append((before, argument))
        if not re.fullmatch(r"-\w*c", before):  # not a script, so the value is all the rest
            found += re.findall(r"(?s)^([\w-]+)=(.*)", argument)
        for name, value in found:
            if not re.match(r"--|\$[{(A-Z]", value):
                yield name.strip().removesuffix("="), value
    for password in USER_AND_PASSWORD.findall(" ".join(command)):
        yield "password", password


def _forms(value: str) -> set[str]:
    """A secret as it is, line by line, and as JSON, XML and URLs escape it."""
    if len(value) < SHORTEST:
        return set()
    in_xml = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    in_url = re.sub(r"[^\w.~-]", lambda match: "%" + os.fsencode(match[0]).hex("%").upper(), value)
    lines = {line.strip() for line in value.split("\n") if len(line.strip()) >= 16}
    return {value, json.dumps(value)[1:-1], in_xml, in_xml.replace('"', "&quot;"), in_url, *lines}
