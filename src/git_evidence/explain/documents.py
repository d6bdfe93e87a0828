"""The documents that `--json` prints. Their fields are a contract."""

from collections.abc import Sequence
from typing import Any

from git_evidence.explain.allowed_claims import AllowedClaims
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.weakened import weakened_document
from git_evidence.model.policy_change import PolicyChange, policy_differences, policy_digest
from git_evidence.model.records import Record
from git_evidence.model.verdict import CheckVerdict


def record_json(of: Record) -> dict[str, Any]:
    return {"id": of.id, **{key: value for key, value in of.fields.items() if key != "id"}}


def verdict(explanation: Explanation) -> dict[str, Any]:
    of = explanation.verdict
    return {
        "commit": of.commit.id if of.commit else None,
        "tree": of.tree,
        "admitted": of.admitted,
        "checks": [_check(check, explanation) for check in of.checks],
        "receipts": [record_json(receipt) for receipt in of.note.receipts],
        "policy_change": policy_change(of.change or explanation.pending),
        "unreadable_lines": of.note.unreadable,
        "hints": explanation.hints,
    }


def with_claims(document: dict[str, Any], claims: "Sequence[AllowedClaims]") -> dict[str, Any]:
    """For each check, and for all of the required ones together."""
    for check, own in zip(document["checks"], claims, strict=True):
        check["claims"] = {name: claim.earned for name, claim in own._asdict().items()}
        check["claim_details"] = {name: claim.detail for name, claim in own._asdict().items()}
    each = [check["claims"] for check in document["checks"] if check["required"]]
    together = {name: bool(each) and all(own[name] for own in each) for name in claims[0]._fields}
    return document | {"claims": together}


def verdicts(results: Sequence[Explanation]) -> dict[str, Any]:
    """The newest commit's document, with the verdict on all of them."""
    commits = [verdict(one) for one in results]
    return commits[0] | {"admitted": all(one["admitted"] for one in commits), "commits": commits}


def policy_change(change: PolicyChange | None) -> dict[str, Any] | None:
    return change and {
        "base": change.base,
        "from": policy_digest(change.old),
        "to": policy_digest(change.new),
        "differences": policy_differences(change.old, change.new),
        "approval": change.approval and record_json(change.approval),
    }


def _check(check: CheckVerdict, explanation: Explanation) -> dict[str, Any]:
    trust, stale = explanation.verdict.trust, explanation.stale.get(check.name)
    lost = explanation.weakened.get(check.name)
    basis = check.record or (stale.receipt if stale else None)
    changes = stale.changes if stale else None
    return {
        "name": check.name,
        "state": check.state,
        "required": check.required,
        "refuses": check.refuses,
        "receipt": basis.id if basis and basis.kind == "run" else None,
        "failures": [failure.id for failure in check.failures],
        "waiver": record_json(basis) if basis and basis.kind == "waiver" else None,
        "differs": None if changes is None else [change.path for change in changes],
        "signed_by": trust.signature_of(check.record).names if check.record and trust.gate.signers else [],
        "untrusted": [{"id": one.id, "why": trust.objection(one)} for one in check.untrusted],
        "wants": list(check.missing_witnesses),
        "ratchet": check.ratchet_shortfall and check.ratchet_shortfall._asdict(),
        "weakened": lost and weakened_document(lost),
    }
