"""Writes and validates RECEIPT.json, a receipt in nine fields that anyone's script can write."""

import hashlib
import json
import posixpath
import re
from collections.abc import Iterable, Mapping
from typing import Any

from git_evidence.bundles.layout import is_log
from git_evidence.model.paths import is_valid_text
from git_evidence.model.record_parts import ImportSource, Result
from git_evidence.model.records import HOST_CLASSES, MODEL_CHANNELS, UNSET, Receipt

FILE_NAME = "RECEIPT.json"
FIELDS = (
    *("started_at", "cwd", "git_head", "command", "exit_code"),
    *("output_file", "output_sha256", "host_class", "model_channel"),
)
ALLOWED_VALUES = {"host_class": HOST_CLASSES, "model_channel": MODEL_CHANNELS}
SHA256_PATTERN = re.compile(r"[0-9a-f]{64}")


def from_receipt(receipt: Receipt) -> dict[str, Any]:
    """Return the nine fields for a receipt. An imported RECEIPT.json keeps its original ones."""
    if receipt.imported_from == ImportSource.RECEIPT:
        return {field: receipt.imported.get(field) for field in FIELDS}
    check_dir = f"/{receipt.spec.dir}"
    hashes = {
        path if posixpath.isabs(path) else posixpath.relpath(f"/{path}", check_dir): digest
        for path, digest in _output_hashes(receipt).items()
    }
    # A void run, or one with an empty report, can exit 0. Withholding its hash is the only way in
    # which these fields can keep it from reading as a pass.
    only_seems_to_pass = receipt.result != Result.PASS and receipt.exit_code == 0
    return {
        "started_at": receipt.started_at,
        "cwd": receipt.cwd,
        "git_head": receipt.commit or UNSET,
        "command": receipt.command,
        "exit_code": receipt.exit_code,
        "output_file": sorted(hashes) if len(hashes) > 1 else next(iter(hashes), UNSET),
        "output_sha256": hash_of_outputs(hashes) if hashes and not only_seems_to_pass else UNSET,
        "host_class": receipt.host.host_class,
        "model_channel": receipt.model_channel,
    }


def _output_hashes(receipt: Receipt) -> dict[str, str]:
    """Return the hashes of a run's outputs, by path.

    If it has no outputs, its reports are used instead, provided that they were stored unaltered.
    """
    reports = {name: a for name, a in receipt.artifacts.items() if not is_log(receipt, name)}
    if receipt.outputs or any(report.alterations for report in reports.values()):
        return receipt.outputs
    return {name: report.sha256 for name, report in reports.items()}


def hash_of_outputs(hashes: Mapping[str, str]) -> str:
    """Return output_sha256: a single file's own hash, or the manifest hash of several."""
    return next(iter(hashes.values())) if len(hashes) == 1 else manifest_hash(hashes)


def manifest_hash(hashes: Mapping[str, str]) -> str:
    """Return the SHA-256 of the lines `HASH  PATH`, sorted by path, with no final newline."""
    manifest = "\n".join(f"{hashes[path]}  {path}" for path in sorted(hashes))
    return hashlib.sha256(manifest.encode(errors="surrogatepass")).hexdigest()


def normalized_fields(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return a document's known fields, with hashes and keywords trimmed and in their usual case.

    PowerShell, for one, prints hashes in capitals.
    """
    fields = {field: document[field] for field in FIELDS if field in document}
    for field in ("git_head", "output_sha256", *ALLOWED_VALUES):
        if isinstance(text := fields.get(field), str):
            fields[field] = UNSET if text.strip().upper() == UNSET else text.strip().lower()
    return fields


def output_files(fields: Mapping[str, Any]) -> list[str]:
    """Return the paths in output_file, which holds one path or a list of them."""
    paths = _as_list(fields.get("output_file"))
    return [path for path in paths if isinstance(path, str) and path not in ("", UNSET)]


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def format_problems(fields: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each field that is missing or malformed."""
    if missing := [field for field in FIELDS if field not in fields]:
        return [f"the field {field} is missing" for field in missing]
    digest = fields["output_sha256"]
    rules = [
        *((f, is_valid_text(fields[f]), "text") for f in ("started_at", "cwd", "git_head")),
        *(
            (field, fields[field] in allowed, f"one of {', '.join(allowed)}")
            for field, allowed in ALLOWED_VALUES.items()
        ),
        ("command", is_command(fields["command"]), "a non-empty list of words"),
        ("exit_code", type(fields["exit_code"]) is int, "a whole number"),
        ("output_file", all(map(is_valid_text, _as_list(fields["output_file"]))), "a path"),
        ("output_sha256", digest == UNSET or is_sha256(digest), "a SHA-256"),
    ]
    return broken_rules(fields, rules)


def is_command(value: object) -> bool:
    return isinstance(value, list) and all(map(is_valid_text, value)) and any(value)


def is_sha256(value: object) -> bool:
    return isinstance(value, str) and bool(SHA256_PATTERN.fullmatch(value))


def broken_rules(fields: Mapping[str, Any], rules: Iterable[tuple[str, bool, str]]) -> list[str]:
    """Return a sentence for each rule that fails: a field, whether it is valid, what it must be."""
    return [
        f"{field} is {json.dumps(fields[field])[:80]}, and must be {expected}"
        for field, is_valid, expected in rules
        if not is_valid
    ]


def failure_reasons(fields: Mapping[str, Any]) -> list[str]:
    """Return the reasons why the fields do not record a success."""
    reasons = []
    exit_code = fields.get("exit_code")
    if type(exit_code) is int and exit_code:
        reasons.append(f"exit_code is {exit_code}: the exit code is not zero")
    if fields.get("output_sha256") == UNSET:
        reasons.append(f"output_sha256 is {UNSET}")
    return reasons


def export_warnings(receipt: Receipt, rejection_causes: list[str]) -> list[str]:
    """Return the warnings for a RECEIPT.json: why `inspect` will reject it, and what it omits."""
    lines = [f"`inspect` will reject it: {cause}" for cause in rejection_causes]
    if receipt.result == Result.PASS and not _output_hashes(receipt):
        lines.append("it has no output to hash; declare one with `outputs`, or with --output")
    if receipt.dirty:
        lines.append("it cannot say that the tree had uncommitted changes; a bundle holds them")
    return lines
