"""Stamps a reply on a tree, and lists a tree's claims beside its runs."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from git_evidence.gate.decision import Verdict, judge_tree
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.subjects import Target
from git_evidence.git.repository import Repository
from git_evidence.ledger.model_input import ModelInput, file_with_artifact
from git_evidence.ledger.rows import OUTCOMES, Claim, LedgerRow, rows_of
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.records import Record
from git_evidence.model.verdict import judge_checks
from git_evidence.store.pending import current_notes
from git_evidence.store.recent import latest_local_records

LABEL_KEPT = 200  # characters


class Ledger(NamedTuple):
    verdict: Verdict  # by the receipts alone
    rows: list[LedgerRow]
    elsewhere: Record | None  # the newest reply, where this tree has none

    @property
    def agrees(self) -> bool:
        return bool(self.rows) and all(row.state == "candidate" for row in self.rows)


def stated_claims(given: Sequence[str], policy: Policy) -> list[Claim]:
    """From CHECK, CHECK=pass and CHECK=fail."""
    claims: dict[str, Claim] = {}
    for text in given:
        name, equals, outcome = (part.strip() for part in text.rpartition("="))
        if not equals or any(check.name == text for check in policy.checks):
            name, outcome = text.strip(), "pass"
        if (outcome := outcome.lower()) not in OUTCOMES:
            raise EvidenceError(f"'{text}' claims neither pass nor fail", f"--claim {name}=pass")
        policy.one(name)
        if claims.setdefault(name, Claim(name, outcome)).claim != outcome:
            raise EvidenceError(f"{name} is claimed both to pass and to fail", "give one of them")
    return list(claims.values())


def text_of_reply(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def stamp(
    repo: Repository,
    target: Target,
    data: bytes,
    label: str | None,
    claims: Sequence[Claim],
    of_the_model: Mapping[str, Any],
) -> Record:
    exact = {"sha256": hashlib.sha256(data).hexdigest(), "chars": len(text_of_reply(data))}
    said = {"label": label and label[:LABEL_KEPT], "claims": [claim._asdict() for claim in claims]}
    return file_with_artifact(
        repo, target, "reply", ModelInput("reply", data), exact, {**said, **of_the_model}
    )


def ledger_at(repo: Repository, target: Target) -> Ledger:
    notes = current_notes(repo)
    in_force = DefaultBranch.as_fetched(repo, notes).once_merged(target.commit, target.policy)
    return ledger_of(repo, judge_tree(repo, notes, target.commit, target.tree, in_force))


def ledger_of(repo: Repository, verdict: Verdict) -> Ledger:
    """A waiver or a ratchet decides a push, and says nothing of how a run ended."""
    policy, tree, receipts = verdict.policy, verdict.tree, verdict.note.receipts
    policy = policy._replace(checks=tuple(c._replace(required=True) for c in policy.checks))
    verdicts = judge_checks(policy, tree, receipts, verdict.trust.signature_of, narrowed=verdict.narrowed)
    replies = [r for r in verdict.note.records if r.kind == "reply" and r.subject == tree]
    runs = [r for r in receipts if r.subject == verdict.subject_of(r.check)]
    elsewhere = (
        None if replies else next(latest_local_records(repo, current_notes(repo), "reply"), None)
    )
    return Ledger(verdict._replace(checks=verdicts), rows_of(replies, verdicts, runs), elsewhere)
