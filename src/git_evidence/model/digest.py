"""Hashes of short texts, from Python's built-in implementations.

Importing `hashlib` would load OpenSSL, which takes a tenth of the hook's time.
"""

import sys

try:
    _sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
except ImportError:  # a Python that was built without its own
    from hashlib import sha256 as _sha256


def sha256_of(data: bytes) -> str:
    digest: str = _sha256(data).hexdigest()
    return digest


def sha1_of(data: bytes) -> str:
    try:
        sha1 = __import__("_sha1").sha1
    except ImportError:  # as above
        from hashlib import sha1
    digest: str = sha1(data).hexdigest()
    return digest
