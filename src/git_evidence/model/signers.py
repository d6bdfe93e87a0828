"""Reads an allowed-signers file into the one spelling that is compared, and given to ssh-keygen."""

import binascii
import re
from collections.abc import Iterable

from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError, decode_policy_file

_WORD = r'(?:[^\s"]|"[^"]*+")++'
_KEY = r"((?:ssh|ecdsa|sk)-[\w.@-]++)\s++(AAAA[A-Za-z0-9+/]++=*+)(?:\s|$)"
LINE = re.compile(rf"({_WORD})\s++(?:({_WORD})\s++)??{_KEY}")


def parse_signers(path: str, data: bytes) -> tuple[str, ...]:
    """A line for each key, with all of its names, and without comments."""
    names_of: dict[str, set[str]] = {}
    for number, line in enumerate(map(str.strip, decode_policy_file(data, path).splitlines()), 1):
        if not line or line.startswith("#"):
            continue
        # A second key is what `>>` leaves where the file had no final newline.
        if not (found := LINE.match(line)) or " AAAA" in line[found.end() :]:
            raise PolicyError(
                f"line {number} is not a name followed by one public key",
                "write it as: you@example.com ssh-ed25519 AAAA...",
                path,
            )
        names = {name.strip() for name in found[1].replace('"', "").split(",")}
        key = " ".join(filter(None, found.groups()[1:]))
        names_of.setdefault(key, set()).update(filter(None, names))
    return tuple(sorted(f'"{",".join(sorted(names))}" {key}' for key, names in names_of.items()))


def signer_lines_for(signers: Iterable[str], signature: str) -> list[str]:
    """Those whose key the signature mentions. It only spares ssh-keygen the others."""
    body = _body(signature)
    return [line for line in signers if (key := _decoded(line.rpartition(" ")[2])) and key in body]


def public_key_of(signature: str) -> str:
    """The public key that made it, as a signers file has it."""
    key = _first_string(_body(signature)[len("SSHSIG") + 4 :])  # after its version
    encoded = binascii.b2a_base64(key, newline=False).decode()
    return f"{_first_string(key).decode('latin-1')} {encoded}"


def _body(signature: str) -> bytes:
    return _decoded("".join(part for part in signature.split("\n") if "-" not in part))


def _first_string(data: bytes) -> bytes:
    return data[4 : 4 + int.from_bytes(data[:4])]


def signer_names(line: str) -> list[str]:
    """None for a certificate authority, whose certificates hold the names."""
    _, names, rest = line.split('"', 2)
    if "cert-authority" in rest.lower():
        return []
    return [name for name in names.split(",") if not name.startswith("!")]


def lockout_problem(policy: Policy) -> str | None:
    """Why nobody could ever change this policy again, if that is so."""
    gate, names = policy.gate, [signer_names(line) for line in policy.signers]
    listed = {name.casefold() for line in names for name in line}
    needed = {name.casefold() for name in gate.approvers} or listed
    if not gate.signers or not all(names) or listed & needed:
        return None
    who = "none of the approvers" if gate.approvers else "nobody"
    return f"{gate.signers} names {who}, so no later change to the policy could be approved"


def _decoded(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        return b""


def abbreviate_signer(line: str) -> str:
    """With only the end of the key, where keys differ."""
    start, _, key = line.replace('"', "", 2).rpartition(" ")
    return f"{start} ...{key[-16:]}"
