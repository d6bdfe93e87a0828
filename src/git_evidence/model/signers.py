"""Reads an allowed-signers file into the one spelling that is compared, and given to ssh-keygen."""

import re

from git_evidence.model.policy_file import PolicyError, text_of

_WORD = r'(?:[^\s"]|"[^"]*+")++'
_KEY = r"((?:ssh|ecdsa|sk)-[\w.@-]++)\s++(AAAA[A-Za-z0-9+/]++=*+)(?:\s|$)"
LINE = re.compile(rf"({_WORD})\s++(?:({_WORD})\s++)??{_KEY}")


def parse_signers(path: str, data: bytes) -> tuple[str, ...]:
    """A line for each key, with all of its names: ssh-keygen reports only a key's first line."""
    names_of: dict[str, set[str]] = {}
    for number, line in enumerate(map(str.strip, text_of(data, path).split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        if not (found := LINE.match(line)):
            raise PolicyError(
                f"line {number} is not a name followed by a public key",
                "write it as: you@example.com ssh-ed25519 AAAA...",
                path,
            )
        names = {name.strip() for name in found[1].replace('"', "").split(",")}
        key = " ".join(filter(None, found.groups()[1:]))
        names_of.setdefault(key, set()).update(filter(None, names))
    return tuple(sorted(f'"{",".join(sorted(names))}" {key}' for key, names in names_of.items()))


def in_short(line: str) -> str:
    """With only the end of the key, where keys differ."""
    start, _, key = line.replace('"', "", 2).rpartition(" ")
    return f"{start} ...{key[-16:]}"
