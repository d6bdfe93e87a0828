"""Shortens a command's JSON for an agent, whose context would not hold hundreds of receipts."""

from collections import Counter
from typing import Any

from git_evidence.model.phrases import MANY_CHECKS

Document = dict[str, Any]


def shorten_checks(document: Document) -> Document:
    """Of many checks, keep the first that need attention, and only the receipts that they name.

    The document is that of `status` or of `run`. `left_out` counts the other checks by state.
    """
    if len(document.get("checks", ())) <= MANY_CHECKS:
        return document
    notable = [c for c in document["checks"] if c["state"] != "pass" or c.get("weakened")]
    notable.sort(key=lambda check: (check["state"] != "fail", not check.get("refuses")))
    short = _keep(document, "checks", notable)
    ids = {
        one for check in short["checks"] for one in (check["receipt"], *check.get("failures", ()))
    }
    return short | {"receipts": [r for r in document["receipts"] if r["id"] in ids]}


def shorten_ledger(document: Document) -> Document:
    """Of many rows, keep the first that no run agrees with, contradicted ones before others."""
    if len({row["check"] for row in document.get("rows", ())}) <= MANY_CHECKS:
        return document
    notable = [row for row in document["rows"] if row["state"] != "candidate"]
    return _keep(document, "rows", sorted(notable, key=lambda row: row["state"] != "contradicted"))


def _keep(document: Document, key: str, notable: list[Document]) -> Document:
    kept = notable[:MANY_CHECKS]
    states = Counter(entry["state"] for entry in document[key])
    return document | {key: kept, "left_out": dict(states - Counter(e["state"] for e in kept))}
