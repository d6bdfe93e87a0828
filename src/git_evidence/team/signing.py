"""Signs records that were made in this repository, with the key that git signs with."""

import os
import time
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.gate.signatures import signature_lookup, signing_program
from git_evidence.gate.subjects import subjects_in
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, git
from git_evidence.model.policy import Policy
from git_evidence.model.policy_change import policy_digest
from git_evidence.model.records import Record, Signature, approval_key, timestamp
from git_evidence.runner import ssh_keygen
from git_evidence.store.local_records import created_locally
from git_evidence.store.notes import file_under_keys
from git_evidence.store.pending import current_notes

SET_KEY_COMMAND = git("config", "user.signingKey", ShellCommand("~/.ssh/id_ed25519.pub"))


class SigningResult(NamedTuple):
    signatures: dict[Record, Signature]  # the new signatures, by the record that each signs
    already_signed: int  # local records that this key had signed before
    made_elsewhere: int  # records that this key will not sign


def sign_commit(repo: Repository, commit: Commit) -> SigningResult:
    """Sign each record about the commit that was made here and lacks this key's signature."""
    approvals_key = approval_key(policy_digest(policy_of(repo, commit.tree) or Policy()), commit.id)
    keys = (*subjects_in(repo, commit.tree), commit.id, approvals_key)
    filed = current_notes(repo).on(*keys).records
    signable = [record for record in filed if not record.signs]
    local = created_locally(repo, signable)
    # An empty policy trusts no key, so it reports the fingerprint of every signer as unlisted.
    status_of = signature_lookup(repo, Policy(), filed)
    signatures = {}
    our_key: set[str] = set()  # its fingerprint, known once the first signature is made
    for record in local:
        signed_by = set(status_of(record).unlisted_keys)
        if signed_by & our_key:
            continue
        signature = _make_signature(repo, record)
        our_key = our_key or set(
            signature_lookup(repo, Policy(), [signature])(record).unlisted_keys
        )
        if not signed_by & our_key:
            file_under_keys(repo, [signature], record.note_keys)
            signatures[record] = signature
    return SigningResult(signatures, len(local) - len(signatures), len(signable) - len(local))


def sign_records(repo: Repository, records: Sequence[Record]) -> EvidenceError | None:
    """Sign the records. An error is returned, not raised: they stay, and can be signed later."""
    try:
        for record in records:
            file_under_keys(repo, [_make_signature(repo, record)], record.note_keys)
    except EvidenceError as error:
        return error
    return None


def _make_signature(repo: Repository, record: Record) -> Signature:
    key = signing_key(repo)
    try:
        signature = ssh_keygen.sign(signing_program(repo), key, record.line)
    except EvidenceError as error:
        fallback = Hint(SET_KEY_COMMAND, "load that key with ssh-add, or name another")
        raise EvidenceError(f"cannot sign: {error.message}", error.hint or fallback) from None
    # The signature repeats the record's subject, so that the two are published together.
    return Signature(
        record=record.id,
        subject=record.subject or None,  # type: ignore[arg-type]  # an approval has none
        signature=signature,
        at=timestamp(time.time()),
    )


def signing_key(repo: Repository) -> str:
    """Return git's SSH signing key, as a path or a literal public key. Raises if there is none."""
    key = repo.config.get("user.signingkey")
    if not key and (command := repo.config.get("gpg.ssh.defaultkeycommand")):
        key = ssh_keygen.default_key(command)
    if not key:
        raise EvidenceError("cannot sign: git has no signing key", Hint(SET_KEY_COMMAND))
    if ssh_keygen.is_literal(key):
        return key
    path = os.path.join(repo.git.cwd or "", os.path.expanduser(key))
    if not os.path.isfile(path):
        raise EvidenceError(
            f"cannot sign: user.signingKey is '{key}', which is no SSH key", Hint(SET_KEY_COMMAND)
        )
    return path
