"""The documents that `--json` prints. Their fields are a contract."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from git_evidence.model.policy_change import PolicyChange, differences, digest
from git_evidence.model.record import Record
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckVerdict
from git_evidence.operations.explain import Explained
from git_evidence.operations.stale import Stale

if TYPE_CHECKING:
    from git_evidence.operations.run import Step


def emit(document: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")


def record(of: Record) -> dict[str, Any]:
    return {"id": of.id, **{key: value for key, value in of.fields.items() if key != "id"}}


def verdict(explained: Explained) -> dict[str, Any]:
    of = explained.verdict
    return {
        "commit": of.commit.id if of.commit else None,
        "tree": of.tree,
        "admitted": of.admitted,
        "checks": [_check(c, of.trust, explained.stale.get(c.name)) for c in of.checks],
        "receipts": [record(receipt) for receipt in of.note.receipts],
        "policy_change": policy_change(of.change or explained.pending),
        "unreadable_lines": of.note.unreadable,
        "hints": explained.hints,
    }


def verdicts(results: Sequence[Explained]) -> dict[str, Any]:
    """The newest commit's document, with the verdict on all of them."""
    commits = [verdict(one) for one in results]
    return commits[0] | {"admitted": all(one["admitted"] for one in commits), "commits": commits}


def policy_change(change: PolicyChange | None) -> dict[str, Any] | None:
    return change and {
        "base": change.base,
        "from": digest(change.old),
        "to": digest(change.new),
        "differences": differences(change.old, change.new),
        "approval": change.approval and record(change.approval),
    }


def run(steps: "Sequence[Step]") -> dict[str, Any]:
    first = steps[0].worktree
    return {
        "commit": first.head.id if first.head else None,
        "tree": first.snapshot.tree,
        "passed": all(step.receipt.result == "pass" for step in steps),
        "checks": [
            {
                "name": step.check.name,
                "result": step.receipt.result,
                "state": step.verdict.state,
                "skipped": step.ran is None,
                "receipt": step.receipt.id,
            }
            for step in steps
        ],
        "receipts": [record(step.receipt) for step in steps],
    }


def _check(check: CheckVerdict, trust: Trust, stale: Stale | None) -> dict[str, Any]:
    basis = check.record or (stale.receipt if stale else None)
    changes = stale.changes if stale else None
    return {
        "name": check.name,
        "state": check.state,
        "required": check.required,
        "refuses": check.refuses,
        "receipt": basis.id if basis and basis.kind == "run" else None,
        "failures": [failure.id for failure in check.failures],
        "waiver": record(basis) if basis and basis.kind == "waiver" else None,
        "differs": None if changes is None else [change.path for change in changes],
        "signed_by": trust.seal(check.record).names if check.record and trust.gate.signers else [],
        "untrusted": [{"id": one.id, "why": trust.objection(one)} for one in check.untrusted],
        "wants": list(check.wants),
    }
