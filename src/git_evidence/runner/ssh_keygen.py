"""Makes and checks SSH signatures, by calling the program that git calls for them."""

import os
import re
import subprocess
import tempfile
from functools import lru_cache

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.signers import signer_lines_for, signer_names
from git_evidence.model.trust import SignatureStatus

NAMESPACE = "git-evidence"  # so that a signature on a commit or a file never passes for one of ours
LITERAL = re.compile(r"key::|(?=ssh-\S+ )")
PATIENCE = 15  # seconds, when unattended


class NoAnswer(EvidenceError):
    """An agent or a security key may be waiting for its user."""


def is_literal(key: str) -> bool:
    return bool(LITERAL.match(key))


def sign(program: str, key: str, data: bytes, unattended: bool = False) -> str:
    """`key` is a path, or a public key itself whose private half is in the agent.

    Unattended, it cannot ask for a passphrase.
    """
    with tempfile.TemporaryDirectory() as folder:
        message = _put(folder, "record", data)
        chosen = ["-f", key]
        if literal := LITERAL.match(key):
            chosen = ["-f", _put(folder, "key.pub", os.fsencode(key[literal.end() :])), "-U"]
        done = _call([program, "-Y", "sign", "-n", NAMESPACE, *chosen, message], None, unattended)
        if done.returncode or not os.path.exists(f"{message}.sig"):
            said = os.fsdecode(done.stderr).strip().rpartition("\n")[2].strip()
            raise EvidenceError(f"{program}: {said or 'made no signature'}")
        with open(f"{message}.sig", encoding="ascii", errors="replace") as file:
            return file.read()


@lru_cache(maxsize=256)
def verify(program: str, signers: tuple[str, ...], signature: str, data: bytes) -> SignatureStatus:
    """`signers` are the lines of an allowed-signers file."""
    with tempfile.TemporaryDirectory() as folder:
        signed = ["-s", _put(folder, "signature", signature.encode(errors="replace"))]

        def ask(operation: str, *options: str) -> str | None:
            done = _call([program, "-Y", operation, *signed, *options], data)
            return None if done.returncode else done.stdout.decode(errors="replace")

        names: list[str] = []
        # One line at a time, so that a key gets no name from another line's pattern.
        for line in signer_lines_for(signers, signature):
            allowed = ["-f", _put(folder, "signers", f"{line}\n".encode())]
            claimed = signer_names(line) or (ask("find-principals", *allowed) or "").splitlines()
            if claimed and ask("verify", "-n", NAMESPACE, *allowed, "-I", claimed[0]) is not None:
                names += claimed
        if names:
            return SignatureStatus(signers=(tuple(names),))
        key = re.search(r"SHA256:\S+", ask("check-novalidate", "-n", NAMESPACE) or "")
        return SignatureStatus(strangers=(key[0],)) if key else SignatureStatus(broken=True)


def default_key(command: str) -> str | None:
    """The first key that `gpg.ssh.defaultKeyCommand` prints."""
    first = os.fsdecode(_call(["sh", "-c", command], b"").stdout).partition("\n")[0].strip()
    return (first if is_literal(first) else f"key::{first}") if " AAAA" in first else None


def _put(folder: str, name: str, data: bytes) -> str:
    with open(path := os.path.join(folder, name), "wb") as file:
        file.write(data)
    return path


def _call(
    argv: list[str], stdin: bytes | None, unattended: bool = False
) -> "subprocess.CompletedProcess[bytes]":
    try:
        if not unattended:
            return subprocess.run(argv, input=stdin, capture_output=True)
        env = {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
        return subprocess.run(  # a session of its own has no terminal
            argv, input=b"", capture_output=True, env=env, start_new_session=True, timeout=PATIENCE
        )
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"{argv[0]} did not sign in {PATIENCE} seconds") from None
    except (FileNotFoundError, PermissionError) as error:
        raise EvidenceError(
            f"cannot run {argv[0]}: {error.strerror}",
            Hint(
                git("config", "gpg.ssh.program", "/path/to/ssh-keygen"),
                "install OpenSSH 8.9 or later, or",
            ),
        ) from None
