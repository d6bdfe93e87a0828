"""Finds out who signed a record. Only the records that a rule asks about are verified."""

import os
from collections.abc import Iterable
from functools import cache

from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record, Signature
from git_evidence.model.trust import SignatureLookup, SignatureStatus, no_signatures


def signature_lookup(
    repo: Repository, policy: Policy, records: Iterable[Record]
) -> SignatureLookup:
    """Return a function that checks a record's signatures, among these records, by the signers."""
    signatures: dict[str, set[str]] = {}
    for record in records:
        if isinstance(record, Signature) and record.record:
            signatures.setdefault(record.record, set()).add(record.signature)
    if not signatures:
        return no_signatures

    @cache
    def signature_of(record: Record) -> SignatureStatus:
        # Imported here, to spare the hooks `subprocess` unless the policy has signers.
        from git_evidence.runner.verifier import verifier_for

        verify = verifier_for(signing_program(repo), policy.signers).verify
        statuses = [verify(signature, record.line) for signature in signatures.get(record.id, ())]
        return SignatureStatus(
            tuple(sorted({names for status in statuses for names in status.signers})),
            tuple(sorted({key for status in statuses for key in status.unlisted_keys})),
            any(status.broken for status in statuses),
        )

    return signature_of


def signing_program(repo: Repository) -> str:
    return os.path.expanduser(repo.config.get("gpg.ssh.program") or "ssh-keygen")
