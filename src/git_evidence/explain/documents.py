"""The documents that `--json` prints for records and verdicts. Their fields are a contract."""

from collections.abc import Sequence
from typing import Any

from git_evidence.explain.allowed_claims import AllowedClaims
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.weakened import weakened_document
from git_evidence.model.policy_change import policy_differences, policy_digest
from git_evidence.model.records import Receipt, Record, Waiver
from git_evidence.model.verdict import CheckVerdict, PolicyChange, RatchetShortfall


def record_json(record: Record) -> dict[str, Any]:
    """Return the record's fields after its id. A stored field cannot replace the real id."""
    return {"id": record.id, **{key: value for key, value in record.json.items() if key != "id"}}


def verdict_json(explanation: Explanation) -> dict[str, Any]:
    verdict = explanation.verdict
    return {
        "commit": verdict.commit.id if verdict.commit else None,
        "tree": verdict.tree,
        "admitted": verdict.admitted,
        "checks": [_check_json(check, explanation) for check in verdict.checks],
        "receipts": [record_json(receipt) for receipt in verdict.note.receipts],
        "policy_change": policy_change_json(verdict.policy_change or explanation.change_to_warn_of),
        "unreadable_lines": verdict.note.unreadable,
        "hints": [str(hint) for hint in explanation.hints],
    }


def with_claims(document: dict[str, Any], claims: Sequence[AllowedClaims]) -> dict[str, Any]:
    """Add the allowed claims to a verdict's document: each check's, and all required checks'."""
    for check, allowed in zip(document["checks"], claims, strict=True):
        check["claims"] = {name: claim.earned for name, claim in allowed._asdict().items()}
        check["claim_details"] = {name: claim.detail for name, claim in allowed._asdict().items()}
    required = [check["claims"] for check in document["checks"] if check["required"]]
    together = {
        name: bool(required) and all(earned[name] for earned in required)
        for name in AllowedClaims._fields
    }
    return document | {"claims": together}


def verdicts_json(explanations: Sequence[Explanation]) -> dict[str, Any]:
    """Return the newest commit's document, with `admitted` for all, and each in `commits`."""
    commits = [verdict_json(explanation) for explanation in explanations]
    return commits[0] | {"admitted": all(c["admitted"] for c in commits), "commits": commits}


def policy_change_json(change: PolicyChange | None) -> dict[str, Any] | None:
    return change and {
        "base": change.base,
        "from": policy_digest(change.old),
        "to": policy_digest(change.new),
        "differences": policy_differences(change.old, change.new),
        "approval": change.approval and record_json(change.approval),
    }


def _check_json(check: CheckVerdict, explanation: Explanation) -> dict[str, Any]:
    trust, stale = explanation.verdict.trust, explanation.stale.get(check.name)
    weakened = explanation.weakened.get(check.name)
    record = check.record or (stale.receipt if stale else None)
    changes = stale.changes if stale else None
    signers = trust.signature_of(check.record).names if check.record and trust.gate.signers else []
    return {
        "name": check.name,
        "state": check.state,
        "required": check.required,
        "refuses": check.refuses,
        "receipt": record.id if isinstance(record, Receipt) else None,
        "failures": [failure.id for failure in check.failures],
        "waiver": record_json(record) if isinstance(record, Waiver) else None,
        "differs": None if changes is None else [change.path for change in changes],
        "read_causes": list(stale.read_causes) if stale else [],
        "signed_by": signers,
        "untrusted": [{"id": r.id, "why": trust.objection(r)} for r in check.untrusted],
        "wants": list(check.missing_witnesses),
        "lacks_isolation": check.lacks_isolation,
        "ratchet": check.ratchet_shortfall and _shortfall_json(check.ratchet_shortfall),
        "weakened": weakened and weakened_document(weakened),
    }


def _shortfall_json(shortfall: RatchetShortfall) -> dict[str, Any]:
    counts = {"has": shortfall.executed, "had": shortfall.baseline, "base": shortfall.base}
    by_names = {"lost": list(shortfall.lost), "missing_at": shortfall.missing_at}
    return counts | by_names if any(by_names.values()) else counts
