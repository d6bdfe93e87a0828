"""RECEIPT.json: a receipt in nine fields, which anyone's script can write."""

import hashlib
import json
import posixpath
import re
from collections.abc import Mapping
from typing import Any

from git_evidence.bundles.layout import is_log
from git_evidence.model.paths import is_valid_text
from git_evidence.model.record_parts import (
    Result,
)
from git_evidence.model.records import HOST_CLASSES, MODEL_CHANNELS, UNSET, Receipt

FILE_NAME = "RECEIPT.json"
FIELDS = (
    *("started_at", "cwd", "git_head", "command", "exit_code"),
    *("output_file", "output_sha256", "host_class", "model_channel"),
)
CHOICES = {"host_class": HOST_CLASSES, "model_channel": MODEL_CHANNELS}
SHA256_PATTERN = re.compile(r"[0-9a-f]{64}")


def from_receipt(receipt: Receipt) -> dict[str, Any]:
    if original := receipt.imported:
        return {field: original.get(field) for field in FIELDS}
    start = f"/{receipt.spec.dir}"
    hashes = {
        path if posixpath.isabs(path) else posixpath.relpath(f"/{path}", start): digest
        for path, digest in _hashes(receipt).items()
    }
    # Nine fields have no other way to keep a void run, or an empty report, from reading as a pass.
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


def _hashes(receipt: Receipt) -> dict[str, str]:
    """Where it has no outputs, its reports stand in, if they were stored as they were written."""
    reports = {name: one for name, one in receipt.artifacts.items() if not is_log(receipt, name)}
    if receipt.outputs or any(report.alterations for report in reports.values()):
        return receipt.outputs
    return {name: one.sha256 for name, one in reports.items()}


def hash_of_outputs(hashes: Mapping[str, str]) -> str:
    """One file's own, or that of the manifest of several."""
    return next(iter(hashes.values())) if len(hashes) == 1 else manifest_hash(hashes)


def manifest_hash(hashes: Mapping[str, str]) -> str:
    manifest = "\n".join(f"{hashes[path]}  {path}" for path in sorted(hashes))
    return hashlib.sha256(manifest.encode(errors="surrogatepass")).hexdigest()


def tidy(document: Mapping[str, Any]) -> dict[str, Any]:
    """The nine fields, in one spelling: PowerShell prints hashes in capitals."""
    fields = {field: document[field] for field in FIELDS if field in document}
    for field in ("git_head", "output_sha256", *CHOICES):
        if isinstance(text := fields.get(field), str):
            fields[field] = UNSET if text.strip().upper() == UNSET else text.strip().lower()
    return fields


def output_files(fields: Mapping[str, Any]) -> list[str]:
    named = fields.get("output_file")
    listed = named if isinstance(named, list) else [named]
    return [path for path in listed if isinstance(path, str) and path not in ("", UNSET)]


def format_problems(fields: Mapping[str, Any]) -> list[str]:
    """Why it is no receipt at all."""
    if missing := [field for field in FIELDS if field not in fields]:
        return [f"the field {field} is missing" for field in missing]
    command, digest = fields["command"], fields["output_sha256"]
    is_command = isinstance(command, list) and all(map(is_valid_text, command)) and any(command)
    named = fields["output_file"]
    demands = [
        *((f, is_valid_text(fields[f]), "text") for f in ("started_at", "cwd", "git_head")),
        *((f, fields[f] in known, f"one of {', '.join(known)}") for f, known in CHOICES.items()),
        ("command", is_command, "a non-empty list of words"),
        ("exit_code", type(fields["exit_code"]) is int, "a whole number"),
        (
            "output_file",
            all(map(is_valid_text, named if isinstance(named, list) else [named])),
            "a path",
        ),
        ("output_sha256", digest == UNSET or SHA256_PATTERN.fullmatch(str(digest)), "a SHA-256"),
    ]
    return [
        f"{field} is {json.dumps(fields[field])[:80]}, and must be {wanted}"
        for field, holds, wanted in demands
        if not holds
    ]


def failure_reasons(fields: Mapping[str, Any]) -> list[str]:
    """Why what it records is no success."""
    code = fields.get("exit_code")
    return [
        *(
            [f"exit_code is {code}: the exit code is not zero"]
            if type(code) is int and code
            else []
        ),
        *([f"output_sha256 is {UNSET}"] if fields.get("output_sha256") == UNSET else []),
    ]


def export_warnings(receipt: Receipt, causes: list[str]) -> list[str]:
    """What a reader of the nine fields should know, or will say."""
    lines = [f"`inspect` will reject it: {cause}" for cause in causes]
    if receipt.result == Result.PASS and not _hashes(receipt):
        lines.append("it has no output to hash; declare one with `outputs`, or with --output")
    if receipt.dirty:
        lines.append("it cannot say that the tree had uncommitted changes; a bundle holds them")
    return lines
