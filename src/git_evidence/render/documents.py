"""The documents that `--json` prints. Their fields are a contract."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from git_evidence.model.record import Record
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
        "checks": [_check(check, explained.stale.get(check.name)) for check in of.checks],
        "receipts": [record(receipt) for receipt in of.note.receipts],
        "unreadable_lines": of.note.unreadable,
        "hints": explained.hints,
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


def _check(check: CheckVerdict, stale: Stale | None) -> dict[str, Any]:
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
    }
