"""Validates a ledger entry that another script wrote: a reply's stamp beside one run."""

import shlex
from collections.abc import Mapping
from typing import Any

from git_evidence.bundles.receipt_json import broken_rules, is_command, is_sha256
from git_evidence.model.paths import is_valid_text
from git_evidence.model.phrases import truncate

#: The two witnesses, with the fields of each.
WITNESS_FIELDS = {
    "suggestion": ("label", "sha256", "chars", "at"),
    "run": ("cmd", "code", "stdout_sha256", "stderr_sha256"),
}
FIELDS = (*WITNESS_FIELDS, "agree")


def normalized_fields(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a document's known fields, with hashes trimmed and in lower case."""
    fields = {field: document[field] for field in FIELDS if document.get(field) is not None}
    for witness, names in WITNESS_FIELDS.items():
        if isinstance(given := fields.get(witness), dict):
            fields[witness] = {name: _normalized(given[name]) for name in names if name in given}
    return fields


def _normalized(value: object) -> object:
    digest = value.strip().lower() if isinstance(value, str) else None
    return digest if is_sha256(digest) else value


def missing_witnesses(fields: Mapping[str, Any]) -> list[str]:
    """Name each witness that the entry lacks."""
    described = {"suggestion": "suggestion, the reply's stamp", "run": "run, so it is a draft"}
    return [described[witness] for witness in WITNESS_FIELDS if witness not in fields]


def format_problems(fields: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each field that is missing or malformed, in an entry with both."""
    rules = [(name, isinstance(fields[name], dict), "an object") for name in WITNESS_FIELDS]
    if problems := broken_rules(fields, rules):
        return problems
    flat = {f"{w}.{name}": value for w in WITNESS_FIELDS for name, value in fields[w].items()}
    expected = [f"{w}.{name}" for w, names in WITNESS_FIELDS.items() for name in names]
    flat |= {"agree": fields["agree"]} if "agree" in fields else {}
    if missing := [name for name in (*expected, "agree") if name not in flat]:
        return [f"the field {name} is missing" for name in missing]
    label, chars, code = flat["suggestion.label"], flat["suggestion.chars"], flat["run.code"]
    agrees = code == 0
    rules = [
        *((name, is_sha256(flat[name]), "a SHA-256") for name in flat if name.endswith("sha256")),
        ("suggestion.label", label is None or is_valid_text(label), "text"),
        ("suggestion.chars", type(chars) is int and chars >= 0, "a count"),
        ("suggestion.at", is_valid_text(flat["suggestion.at"]), "text"),
        ("run.cmd", is_command(flat["run.cmd"]), "a non-empty list of words"),
        ("run.code", type(code) is int, "a whole number"),
    ]
    agreement = ("agree", flat["agree"] is agrees, f"{str(agrees).lower()}, as run.code is {code}")
    return broken_rules(flat, rules) or broken_rules(flat, [agreement])


def summary(fields: Mapping[str, Any]) -> str:
    """Return a well-formed entry's reply, command and exit code, on one line."""
    stamp, run = fields["suggestion"], fields["run"]
    reply = truncate(stamp["label"] or stamp["sha256"][:8], 40)
    return f"{reply}   {truncate(shlex.join(run['cmd']), 80)}   exit {run['code']}"
