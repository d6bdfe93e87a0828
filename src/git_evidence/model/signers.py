"""Parses an allowed-signers file into normalised lines, to compare and to give to ssh-keygen."""

import re
from collections.abc import Iterable

from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError, decode_policy_file
from git_evidence.model.sshsig import decode_base64, without_armour

_WORD = r'(?:[^\s"]|"[^"]*+")++'
_KEY = r"((?:ssh|ecdsa|sk)-[\w.@-]++)\s++(AAAA[A-Za-z0-9+/]++=*+)(?:\s|$)"
_LINE = rf"({_WORD})\s++(?:({_WORD})\s++)??{_KEY}"  # names, options, key type, key


def parse_signers(path: str, data: bytes) -> tuple[str, ...]:
    """Return one line for each key, with all of its names and no comment, sorted."""
    names_of: dict[str, set[str]] = {}
    for number, line in enumerate(map(str.strip, decode_policy_file(data, path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        # A second key is what `>>` leaves where the file had no final newline.
        if not (match := re.match(_LINE, line)) or " AAAA" in line[match.end() :]:
            raise PolicyError(
                f"line {number} is not a name followed by one public key",
                "write it as: you@example.com ssh-ed25519 AAAA...",
                path,
            )
        names = {name.strip() for name in match[1].replace('"', "").split(",")}
        key = " ".join(filter(None, match.groups()[1:]))
        names_of.setdefault(key, set()).update(filter(None, names))
    return tuple(sorted(f'"{",".join(sorted(names))}" {key}' for key, names in names_of.items()))


def signer_lines_for(signers: Iterable[str], signature: str) -> list[str]:
    """Select the lines whose key occurs in the signature. This only saves ssh-keygen time."""
    body = without_armour(signature)
    keys = ((line, decode_base64(line.rpartition(" ")[2])) for line in signers)
    return [line for line, key in keys if key and key in body]


def signer_names(line: str) -> list[str]:
    """Return a line's names. A certificate authority has none: its certificates hold them."""
    _, names, rest = line.split('"', 2)
    if "cert-authority" in rest.lower():
        return []
    return [name for name in names.split(",") if not name.startswith("!")]


def lockout_problem(policy: Policy) -> str | None:
    """Return why nobody could approve a later change to this policy, or None if someone could."""
    gate, names = policy.gate, [signer_names(line) for line in policy.signers]
    listed = {name.casefold() for line in names for name in line}
    needed = {name.casefold() for name in gate.approvers} or listed
    if not gate.signers or not all(names) or listed & needed:
        return None
    who = "none of the approvers" if gate.approvers else "nobody"
    return f"{gate.signers} names {who}, so no later change to the policy could be approved"
