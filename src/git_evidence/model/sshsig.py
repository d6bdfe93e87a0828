"""Reads the format of SSH signatures, which OpenSSH's PROTOCOL.sshsig describes."""

import binascii
from collections.abc import Iterator
from typing import NamedTuple

NAMESPACE = "git-evidence"  # so that a signature on a commit or a file never passes for one of ours
MAGIC, VERSION = b"SSHSIG", b"\0\0\0\1"
PARAMETERS = (NAMESPACE.encode(), b"", b"sha512")  # the second is reserved, the third is the hash
LINE_LENGTH = 70
#: The algorithm that ssh-keygen signs with, by type of key. No certificate or security key is here.
PLAIN_ALGORITHMS = {
    b"ssh-ed25519": b"ssh-ed25519",
    b"ssh-rsa": b"rsa-sha2-512",
    b"ecdsa-sha2-nistp256": b"ecdsa-sha2-nistp256",
    b"ecdsa-sha2-nistp384": b"ecdsa-sha2-nistp384",
    b"ecdsa-sha2-nistp521": b"ecdsa-sha2-nistp521",
}


class PlainSignature(NamedTuple):
    """A signature by a plain key, in our namespace. It has not been verified."""

    public_key: str  # in the form of a signers file
    value: bytes


def parse_plain(signature: str) -> PlainSignature | None:
    """Return the parts of an armoured signature, if it is just as ssh-keygen writes a plain one.

    The text is rebuilt from the parts and compared, so that it has no byte which ssh-keygen could
    read in another way.
    """
    try:
        key, _namespace, _reserved, _hash, last_field = _fields(signature)
        _algorithm, value = from_wire(last_field)
        algorithm = PLAIN_ALGORITHMS[next(from_wire(key), b"")]
    except (KeyError, ValueError):
        return None
    rebuilt = armour(MAGIC + VERSION + to_wire(key, *PARAMETERS, to_wire(algorithm, value)))
    return PlainSignature(_key_text(key), value) if rebuilt == signature else None


def signed_message(sha512_digest: bytes) -> bytes:
    """Return what the key of a `PlainSignature` has signed, for data that has this digest."""
    return MAGIC + to_wire(*PARAMETERS, sha512_digest)


def public_key_of(signature: str) -> str:
    """Return the public key that made the signature, in the form of a signers file."""
    return _key_text(next(_fields(signature), b""))


def armour(data: bytes) -> str:
    text = _encode_base64(data)
    lines = [text[start : start + LINE_LENGTH] for start in range(0, len(text), LINE_LENGTH)]
    return "\n".join(["-----BEGIN SSH SIGNATURE-----", *lines, "-----END SSH SIGNATURE-----", ""])


def without_armour(signature: str) -> bytes:
    return decode_base64("".join(part for part in signature.split("\n") if "-" not in part))


def to_wire(*strings: bytes) -> bytes:
    """Join strings in SSH's wire format: each is a 4-byte length, then that many bytes."""
    return b"".join(len(string).to_bytes(4) + string for string in strings)


def from_wire(data: bytes) -> Iterator[bytes]:
    """Yield the strings that `to_wire` joined. The last one may be cut short."""
    while data:
        end = 4 + int.from_bytes(data[:4])
        yield data[4:end]
        data = data[end:]


def decode_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        return b""


def _encode_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _fields(signature: str) -> Iterator[bytes]:
    return from_wire(without_armour(signature)[len(MAGIC + VERSION) :])


def _key_text(key: bytes) -> str:
    return f"{next(from_wire(key), b'').decode('latin-1')} {_encode_base64(key)}"
