"""Finds secrets, and replaces them before anything is stored.

A secret is known by its value, such as that of the variable `API_TOKEN`, or by its pattern, such
as `ghp_...`.
"""

import codecs
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from git_evidence.model.fields import map_strings

REDACTION_MARK = b"[redacted]"
MIN_SECRET_LENGTH = 6  # a shorter value would match ordinary words and numbers
MIN_CERTAIN_LENGTH = 10  # a shorter value is often a word, such as a test database's password
# What stands in for a password in a template: $NAME, ${NAME}, {name} or %s.
PLACEHOLDER = re.compile(rb"(?:^|:)(?:\$\{?\w+\}?|\{[^}]*\}|%\w)\Z")

SECRET_NAME = re.compile(
    r"(?i)SECRET|PASSW(?:OR)?D|PASSPHRASE|CREDENTIAL|TOKEN(?!IZ|S)|APIKEY|WEBHOOK"
    r"|[_-]KEY(?:$|[_-])|[_-]PWD$|(?:^|[_-])(?:PASS|PAT|AUTH|AUTHORIZATION|COOKIE|DSN)$"
)
# A name such as TOKEN_FILE, whose value says where the secret is.
LOCATION_NAME = re.compile(r"(?i)[_-](?:FILE|PATH|DIR|SOCK)$|^GIT_CONFIG_KEY_")
# NAME=value, --name=value and --name value, inside one argument or a shell command.
ASSIGNMENT = re.compile(
    r"""(?<![\w-])(?=(--[\w-]++\s++|[\w-]++=)(?:"([^"]*+)"|'([^']*+)'|([^\s;&|"']{1,4096})))"""
)
USER_AND_PASSWORD = re.compile(r"""\s(?:-u|--user)[\s=]["']?[^\s:]++:([^\s"'$][^\s"']*)""")

# Where a pattern has a group, only the group is the secret. Most patterns start with literal text,
# which keeps the search fast.
TOKEN_PATTERNS = [
    re.compile(pattern)
    for pattern in (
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
SECRET_PATTERNS = [*TOKEN_PATTERNS, PASSWORD_IN_URL] + [
    re.compile(pattern)
    for pattern in (
        rb"""(?:uthorization|UTHORIZATION)["']?[:=] ?["']?(?i:bearer|basic|token) ([\w.~+/=-]+)""",
        rb"""[?&](?i:[\w-]{0,30}(?:token|secret|password|key|sig|signature))=([^\s&#"'<>]{6,})""",
        rb"""://(?<!ssh://)([^\s/:@"<>]{1,2000}+)@""",
    )
]


def is_secret_name(name: str) -> bool:
    return bool(SECRET_NAME.search(name)) and not LOCATION_NAME.search(name)


class Redactor:
    """Replaces secrets by pattern, and those that the variables or the command give by name."""

    def __init__(self, variables: Iterable[tuple[str, str]], command: Sequence[str] = ()) -> None:
        named = [*variables, *_assignments(command)]
        values = {value.strip() for name, value in named if is_secret_name(name)}
        self._values = {os.fsencode(text) for value in values for text in _encodings(value)}
        #: The known values that are too long to be ordinary words.
        self.certain_values = {value for value in self._values if len(value) >= MIN_CERTAIN_LENGTH}
        #: How many bytes a secret can extend past the edge of a slice.
        self.max_secret_length = max([1 << 16, *map(len, self._values)])

    def redact_slice(
        self, data: bytes, start: int, end: int, extra_patterns: Iterable[re.Pattern[bytes]] = ()
    ) -> bytes:
        """Return `data[start:end]`, redacted. All of `data` is searched, for secrets on an edge."""
        pieces: list[bytes] = []
        position = start
        spans = self._secret_spans(data, [*SECRET_PATTERNS, *extra_patterns])
        for span_start, span_end in sorted(spans):
            if span_end <= position or span_start >= end:
                continue
            if span_start >= position or not pieces:
                pieces += [data[position:span_start], REDACTION_MARK]
            position = span_end
        return b"".join([*pieces, data[position:end]])

    def redact_text(self, text: str) -> str:
        data = os.fsencode(text)
        return os.fsdecode(self.redact_slice(data, 0, len(data)))

    def redact_value(self, value: Any) -> Any:
        """Return a copy of a JSON value, or of a record's part, with each string redacted."""
        return map_strings(self.redact_text, value)

    def secrets_in(self, file: bytes) -> set[bytes]:
        """Return the secrets in a file that are certain enough to withhold the whole file for."""
        if file.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            file = file.replace(b"\0", b"")
        patterns = TOKEN_PATTERNS if b"\0" in file else [*TOKEN_PATTERNS, PASSWORD_IN_URL]
        candidates = {file[start:end] for start, end in self._secret_spans(file, patterns)}
        return {
            secret
            for secret in candidates - {REDACTION_MARK}
            if len(secret) >= MIN_CERTAIN_LENGTH and not PLACEHOLDER.search(secret)
        }

    def _secret_spans(
        self, data: bytes, patterns: list[re.Pattern[bytes]]
    ) -> Iterator[tuple[int, int]]:
        for value in self._values:
            start = data.find(value)
            while start >= 0:
                yield start, start + len(value)
                start = data.find(value, start + len(value))
        for pattern in patterns:
            for match in pattern.finditer(data):
                yield match.span(pattern.groups)


def _assignments(command: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield each variable or option that the command gives a literal value, with that value."""
    for previous, argument in pairwise(["", *command]):
        pairs = [(name, "".join(values)) for name, *values in ASSIGNMENT.findall(argument)]
        if re.fullmatch(r"--[\w-]+", previous):
            pairs.append((previous, argument))
        if not re.fullmatch(r"-\w*c", previous):  # not a script, so the value is all the rest
            pairs += re.findall(r"(?s)^([\w-]+)=(.*)", argument)
        for name, value in pairs:
            if not re.match(r"--|\$[{(A-Z]", value):
                yield name.strip().removesuffix("="), value
    for password in USER_AND_PASSWORD.findall(" ".join(command)):
        yield "password", password


def _encodings(value: str) -> set[str]:
    """Return the forms of a secret in a log: whole, by line, and escaped for JSON, XML or a URL."""
    if len(value) < MIN_SECRET_LENGTH:
        return set()
    in_xml = value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    in_url = re.sub(r"[^\w.~-]", lambda match: "%" + os.fsencode(match[0]).hex("%").upper(), value)
    lines = {line.strip() for line in value.split("\n") if len(line.strip()) >= 16}
    return {value, json.dumps(value)[1:-1], in_xml, in_xml.replace('"', "&quot;"), in_url, *lines}
