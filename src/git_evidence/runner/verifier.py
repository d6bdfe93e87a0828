"""Verifies many signatures without starting ssh-keygen for each.

Only ssh-keygen applies the signers file, and only it calls a signature broken. Once it has
verified one signature by a plain key, a library can show that another by that key is valid. That
one gets the same answer, which depends only on the key, the signers file and the time.
"""

import time
from collections.abc import Callable
from functools import cache, lru_cache

from git_evidence.model.sshsig import PlainSignature, parse_plain
from git_evidence.model.trust import SignatureStatus
from git_evidence.runner import ssh_keygen

#: How many signatures by known keys go to ssh-keygen before the library is imported. The import
#: costs about as much as these calls, so a commit with a few checks is quicker without it.
REPEATS_BEFORE_IMPORT = 8


class Verifier:
    """Verifies signatures with one program, by the lines of one allowed-signers file."""

    def __init__(self, program: str, signers: tuple[str, ...]) -> None:
        self._program = program
        self._signers = signers
        #: By public key: ssh-keygen's last answer, and the second for which that holds, since a
        #: line may have `valid-after` or `valid-before`.
        self._answers: dict[str, tuple[SignatureStatus, int]] = {}
        self._repeats = 0
        # Commits share subjects, and a hook judges again after a fetch.
        self.verify = lru_cache(maxsize=4096)(self._verify)

    def _verify(self, signature: str, data: bytes) -> SignatureStatus:
        """Return what `ssh_keygen.verify` would."""
        # The user's own program may have rules of its own, so it sees every signature.
        plain = parse_plain(signature) if self._program == "ssh-keygen" else None
        now = int(time.time())
        if plain and plain.public_key in self._answers:
            status, second = self._answers[plain.public_key]
            self._repeats += 1
            may_reuse = second == now and self._repeats > REPEATS_BEFORE_IMPORT
            if may_reuse and (is_valid := _import_is_valid()) and is_valid(plain, data):
                return status
        status = ssh_keygen.verify(self._program, self._signers, signature, data)
        if plain and not status.broken:
            self._answers[plain.public_key] = status, now
        return status


verifier_for = lru_cache(maxsize=16)(Verifier)


@cache
def _import_is_valid() -> Callable[[PlainSignature, bytes], bool] | None:
    """Return None without `cryptography`, which is not installed on a Mac with an Intel CPU."""
    from git_evidence.system.startup import find_libraries

    find_libraries()
    try:
        from git_evidence.runner.plain_keys import is_valid
    except ImportError:
        return None
    return is_valid
