"""Finds out who signed a record, and only when the rules ask."""

import os
from collections.abc import Iterable
from functools import cache

from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record
from git_evidence.model.trust import SignatureLookup, SignatureStatus, no_signatures


def signature_lookup(
    repo: Repository, policy: Policy, records: Iterable[Record]
) -> SignatureLookup:
    """By the signatures among these records, and the policy's signers."""
    signatures: dict[str, set[str]] = {}
    for record in records:
        if signed := record.signs:
            signatures.setdefault(signed, set()).add(record.text("signature"))
    if not signatures:
        return no_signatures

    @cache
    def signature_of(record: Record) -> SignatureStatus:
        from git_evidence.runner.ssh_keygen import verify

        own = signatures.get(record.id, ())
        each = [verify(signing_program(repo), policy.signers, one, record.line) for one in own]
        return SignatureStatus(
            tuple(sorted({names for one in each for names in one.signers})),
            tuple(sorted({key for one in each for key in one.strangers})),
            any(one.broken for one in each),
        )

    return signature_of


def signing_program(repo: Repository) -> str:
    return os.path.expanduser(repo.config.get("gpg.ssh.program") or "ssh-keygen")
