"""Makes and verifies SSH signatures with ssh-keygen, or the program that git uses in its place."""

import os
import re
import tempfile

from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.signers import signer_lines_for, signer_names
from git_evidence.model.sshsig import NAMESPACE
from git_evidence.model.trust import SignatureStatus
from git_evidence.system.programs import ProgramResult, run_program

LITERAL_KEY_PREFIX = re.compile(r"key::|(?=ssh-\S+ )")
UNATTENDED_TIMEOUT = 15  # seconds


class SigningTimeout(EvidenceError):
    """Unattended signing timed out. An ssh-agent or a security key may be waiting for its user."""


def is_literal(key: str) -> bool:
    """Return whether a value of `user.signingKey` is a public key itself, and not a path."""
    return bool(LITERAL_KEY_PREFIX.match(key))


def sign(program: str, key: str, data: bytes, unattended: bool = False) -> str:
    """Sign `data`, and return the armoured signature.

    `key` is a path, or a literal public key whose private half is in ssh-agent. If `unattended`,
    the program cannot ask for a passphrase.
    """
    with tempfile.TemporaryDirectory() as folder:
        message = _write_file(folder, "record", data)
        key_options = ["-f", key]
        if prefix := LITERAL_KEY_PREFIX.match(key):
            key_file = _write_file(folder, "key.pub", os.fsencode(key[prefix.end() :]))
            key_options = ["-f", key_file, "-U"]
        argv = [program, "-Y", "sign", "-n", NAMESPACE, *key_options, message]
        result = _run(argv, None, unattended)
        if result.exit_code or not os.path.exists(f"{message}.sig"):
            last_line = os.fsdecode(result.stderr).strip().rpartition("\n")[2].strip()
            raise EvidenceError(f"{program}: {last_line or 'made no signature'}")
        with open(f"{message}.sig", encoding="ascii", errors="replace") as file:
            return file.read()


def verify(program: str, signers: tuple[str, ...], signature: str, data: bytes) -> SignatureStatus:
    """Return who signed `data`, according to `signers`, the lines of an allowed-signers file."""
    with tempfile.TemporaryDirectory() as folder:
        signature_file = _write_file(folder, "signature", signature.encode(errors="replace"))

        def keygen(operation: str, *options: str) -> str | None:
            result = _run([program, "-Y", operation, "-s", signature_file, *options], data)
            if result.exit_code < 0:  # no answer, and a failure that is not trusted is ignored
                raise EvidenceError(f"{program} was ended by signal {-result.exit_code}")
            return None if result.exit_code else result.stdout.decode(errors="replace")

        names: list[str] = []
        # One line at a time, so that a key gets no name from another line's pattern.
        for line in signer_lines_for(signers, signature):
            signers_file = _write_file(folder, "signers", f"{line}\n".encode())
            claimed = signer_names(line)
            if not claimed:  # a certificate authority's line, so the certificate has the names
                claimed = (keygen("find-principals", "-f", signers_file) or "").splitlines()
            if not claimed:
                continue
            if keygen("verify", "-n", NAMESPACE, "-f", signers_file, "-I", claimed[0]) is not None:
                names += claimed
        if names:
            return SignatureStatus(signers=(tuple(names),))
        key = re.search(r"SHA256:\S+", keygen("check-novalidate", "-n", NAMESPACE) or "")
        return SignatureStatus(unlisted_keys=(key[0],)) if key else SignatureStatus(broken=True)


def default_key(command: str) -> str | None:
    """Run `gpg.ssh.defaultKeyCommand`, and return the key on its first line, or None."""
    line = os.fsdecode(_run(["sh", "-c", command], b"").stdout).partition("\n")[0].strip()
    return (line if is_literal(line) else f"key::{line}") if " AAAA" in line else None


def _write_file(folder: str, name: str, data: bytes) -> str:
    with open(path := os.path.join(folder, name), "wb") as file:
        file.write(data)
    return path


def _run(argv: list[str], stdin: bytes | None, unattended: bool = False) -> ProgramResult:
    try:
        if not unattended:
            return run_program(argv, stdin=stdin)
        env = {**os.environ, "SSH_ASKPASS_REQUIRE": "never"}
        return run_program(argv, env=env, timeout=UNATTENDED_TIMEOUT, without_terminal=True)
    except TimeoutError:
        raise SigningTimeout(f"{argv[0]} did not sign in {UNATTENDED_TIMEOUT} seconds") from None
    except (FileNotFoundError, PermissionError) as error:
        set_program = git("config", "gpg.ssh.program", "/path/to/ssh-keygen")
        hint = Hint(set_program, "install OpenSSH 8.9 or later, or")
        raise EvidenceError(f"cannot run {argv[0]}: {error.strerror}", hint) from None
