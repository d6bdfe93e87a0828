"""Reads the list of a run's test outcomes, from its artifact or from the notes that carry it."""

from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, parse_cases
from git_evidence.model.digest import sha256_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.ratchet import has_legacy_count
from git_evidence.model.records import Outcomes, Receipt
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.notes import Notes


def outcomes_key(repo: Repository, digest: str) -> str:
    """Return the key of the note for a list: its SHA-256, cut to an object id's length."""
    return digest[: repo.id_length]


def read_outcomes(repo: Repository, notes: Notes, digest: str) -> bytes | None:
    """Return the list with this hash, or None if it is absent, damaged or too large."""
    with suppress(EvidenceError):
        if (data := read_artifact(repo, digest)) is not None:
            return data
    with suppress(EvidenceError):
        for record in notes.on(outcomes_key(repo, digest)).of_kind(Outcomes):
            if sha256_of(data := record.text.encode(errors="replace")) == digest:
                return data
    return None


def read_cases(repo: Repository, notes: Notes, receipt: Receipt) -> list[CaseResult] | None:
    """Return the outcome of each test of a run, or None if that list is not in this repository."""
    data = read_outcomes(repo, notes, receipt.outcomes) if receipt.outcomes else None
    return None if data is None else parse_cases(data)


def read_tests(repo: Repository, notes: Notes, receipt: Receipt) -> list[CaseResult] | None:
    """Do `read_cases`, but give a name once if an earlier release listed each retry as a test."""
    cases = read_cases(repo, notes, receipt)
    if cases and has_legacy_count(receipt):
        failures_last = sorted(cases, key=lambda case: case.has_failed)
        return list({case.name: case for case in failures_last}.values())
    return cases
