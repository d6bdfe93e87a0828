"""The result of inspecting a path, and the inspection of a single file.

What is inspected is untrusted: nothing in it is run, and its hashes are recomputed.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from git_evidence.bundles import ledger_entry, receipt_json
from git_evidence.bundles.layout import PROVENANCE_FILE
from git_evidence.model.phrases import join_truncated
from git_evidence.model.record_parts import ReportCounts
from git_evidence.model.records import (
    MAX_DEPTH,
    UNSET,
    Receipt,
    Record,
    nests_too_deep,
    parse_finite_float,
)
from git_evidence.runner.capture import hash_file

MAX_READ_BYTES = 64 << 20  # of a file that is read into memory
ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".xz", ".zst", ".bz2")


class InspectedKind(StrEnum):
    RECEIPT = "receipt"  # a RECEIPT.json
    BUNDLE = "bundle"
    LEDGER_ENTRY = "ledger"
    FROZEN = "frozen"  # a set of files that `freeze` wrote


class InspectionState(StrEnum):
    OK = "ok"
    INCOMPLETE = "incomplete"
    REJECTED = "rejected"


@dataclass
class Inspection:
    """What the checks of one path have found. Each check adds to it."""

    path: Path
    kind: InspectedKind
    fields: dict[str, Any] = field(default_factory=dict)  # of the file, or of provenance.json
    problems: list[str] = field(default_factory=list)  # how it is malformed, altered or unsafe
    unproven: list[str] = field(default_factory=list)  # why, though intact, it shows no success
    missing: list[str] = field(default_factory=list)  # what it needs to be complete
    remarks: list[str] = field(default_factory=list)  # these do not affect the state
    verified: list[str] = field(default_factory=list)  # what matched its recomputed hash
    # The rest is only for a bundle.
    records: list[Record] = field(default_factory=list)
    files: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each file, by path
    absent_files: list[str] = field(default_factory=list)  # listed in SHA256SUMS, and not there
    artifacts: dict[str, bytes] = field(default_factory=dict)  # those that match the receipt
    provenance_file: str = PROVENANCE_FILE
    report: str | None = None  # the path of its JUnit report, if that is readable
    tests: ReportCounts | None = None
    patch: str | None = None  # the patch's path in the bundle
    is_exact: bool = True  # whether the bundle claims that its patch gives the tested tree

    @property
    def state(self) -> InspectionState:
        if self.problems or self.unproven:
            return InspectionState.REJECTED
        return InspectionState.INCOMPLETE if self.missing else InspectionState.OK

    @property
    def receipt(self) -> Receipt | None:
        """The receipt that a bundle was exported for, which is its first record."""
        first = self.records[0] if self.records else None
        return first if isinstance(first, Receipt) else None

    def text_field(self, name: str) -> str:
        """Return one of the `fields`, or "" if it is missing or is not text."""
        value = self.fields.get(name)
        return value.strip() if isinstance(value, str) else ""

    def read(self, file: Path) -> bytes:
        """Return a file's content. If it is too large, add a problem and return no bytes."""
        if file.stat().st_size > MAX_READ_BYTES:
            self.problems.append(f"{file.name} is larger than {MAX_READ_BYTES >> 20} MiB")
            return b""
        return file.read_bytes()

    def read_json(self, file: Path) -> dict[str, Any] | None:
        """Return the JSON object in a file. If it holds none, add a problem and return None."""
        try:
            document = json.loads(
                self.read(file), parse_float=parse_finite_float, parse_constant=parse_finite_float
            )
        except (ValueError, RecursionError) as error:
            self.problems.append(f"{file.name} is not JSON: {error}")
            return None
        if not isinstance(document, dict):
            self.problems.append(f"{file.name} is not a JSON object")
            return None
        if nests_too_deep(document):
            self.problems.append(f"{file.name} nests deeper than {MAX_DEPTH} levels")
            return None
        return document


def inspect_file(path: Path) -> Inspection:
    """Inspect a RECEIPT.json or a ledger entry.

    A frozen set and a bundle's provenance.json are recognized, and left for the caller to check.
    """
    inspection = Inspection(path, InspectedKind.RECEIPT)
    if not path.is_file():
        inspection.problems.append(f"the file {path} is missing")
    elif path.name.lower().endswith(ARCHIVE_SUFFIXES):
        inspection.problems.append("it is an archive; unpack it, and name the bundle's folder")
    elif (document := inspection.read_json(path)) and _is_frozen_set(document):
        inspection.kind, inspection.fields = InspectedKind.FROZEN, document
    elif document is not None and _is_provenance(path, document):
        inspection.kind, inspection.fields = InspectedKind.BUNDLE, document
    elif document and _is_ledger_entry(document):
        _check_ledger_entry(inspection, ledger_entry.normalized_fields(document))
    elif document is not None:
        inspection.fields = receipt_json.normalized_fields(document)
        inspection.problems += receipt_json.format_problems(inspection.fields)
        inspection.unproven += receipt_json.failure_reasons(inspection.fields)
        if not inspection.problems and inspection.fields["output_sha256"] != UNSET:
            _check_output_hash(inspection)
    return inspection


def _check_ledger_entry(inspection: Inspection, fields: dict[str, Any]) -> None:
    inspection.kind, inspection.fields = InspectedKind.LEDGER_ENTRY, fields
    inspection.missing = ledger_entry.missing_witnesses(fields)
    if not inspection.missing:
        inspection.problems = ledger_entry.format_problems(fields)
    if not (inspection.missing or inspection.problems or fields["agree"]):
        inspection.unproven.append(
            f"run.code is {fields['run']['code']}: the reply is contradicted"
        )
    inspection.remarks.append("it names no tree and no host, and holds only hashes")


def _check_output_hash(inspection: Inspection) -> None:
    """Recompute output_sha256, if the outputs are beside the receipt or in its `cwd`.

    The receipt's paths are untrusted, so only files below its folder or the current one are read.
    """
    paths = receipt_json.output_files(inspection.fields)
    receipt_folder = inspection.path.parent.resolve()
    allowed_folders = (receipt_folder, Path.cwd())
    for folder in (receipt_folder, inspection.fields["cwd"]):
        files = {path: _file_within(allowed_folders, os.path.join(folder, path)) for path in paths}
        if paths and all(files.values()):
            hashes = {path: hash_file(file) for path, file in files.items() if file}
            if receipt_json.hash_of_outputs(hashes) == inspection.fields["output_sha256"]:
                inspection.verified.append("output_sha256")
            else:
                inspection.problems.append(
                    f"output_sha256 does not match {join_truncated(paths)} as it is now"
                )
            return
    inspection.remarks.append("the output is not at hand, so its hash was not recomputed")


def _file_within(folders: tuple[Path, ...], path: str) -> Path | None:
    """Return the real path of a regular file, or None unless it is below one of the folders."""
    if not os.path.isfile(path):
        return None
    real_path = Path(os.path.realpath(path))
    return real_path if any(map(real_path.is_relative_to, folders)) else None


def _is_provenance(path: Path, document: Mapping[str, Any]) -> bool:
    has_its_keys = "output_sha256" not in document and {"git_sha", "git_sha_line"} & document.keys()
    return path.name == PROVENANCE_FILE or bool(has_its_keys)


def _is_ledger_entry(document: Mapping[str, Any]) -> bool:
    return "output_sha256" not in document and bool(document.keys() & {*ledger_entry.FIELDS})


def _is_frozen_set(document: Mapping[str, Any]) -> bool:
    return "output_sha256" not in document and bool({"files", "tree_sha256"} & document.keys())
