"""Verifies a plain key's signature with the library `cryptography`, whoever that key belongs to."""

import hashlib
from functools import lru_cache

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from git_evidence.model.sshsig import PlainSignature, from_wire, signed_message, to_wire

ECDSA_HASHES = {256: hashes.SHA256(), 384: hashes.SHA384(), 521: hashes.SHA512()}  # by key size

_load_key = lru_cache(maxsize=1024)(load_ssh_public_key)


def is_valid(signature: PlainSignature, data: bytes) -> bool:
    """Return whether the signature is of `data`. False is no refusal: ssh-keygen takes more."""
    value, message = signature.value, signed_message(hashlib.sha512(data).digest())
    try:
        match key := _load_key(signature.public_key.encode()):
            case ed25519.Ed25519PublicKey():
                key.verify(value, message)
            case rsa.RSAPublicKey():
                key.verify(value, message, padding.PKCS1v15(), hashes.SHA512())
            case ec.EllipticCurvePublicKey():
                key.verify(_ecdsa_to_der(value), message, ec.ECDSA(ECDSA_HASHES[key.key_size]))
            case _:
                return False
    except (InvalidSignature, UnsupportedAlgorithm, ValueError):
        return False
    return True


def _ecdsa_to_der(value: bytes) -> bytes:
    """Convert from SSH's encoding. Raises unless it is two positive numbers in shortest form."""
    r, s = map(int.from_bytes, from_wire(value))
    if value != to_wire(*(number.to_bytes(number.bit_length() // 8 + 1) for number in (r, s))):
        raise ValueError("not as ssh-keygen writes an ECDSA signature")
    return encode_dss_signature(r, s)
