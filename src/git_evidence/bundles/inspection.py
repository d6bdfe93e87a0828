"""What a RECEIPT.json or a bundle turns out to be. Nothing in one is run, or believed."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from git_evidence.bundles import receipt_json
from git_evidence.model.phrases import join_truncated
from git_evidence.model.record_parts import (
    ReportCounts,
)
from git_evidence.model.records import (
    MAX_DEPTH,
    UNSET,
    Receipt,
    Record,
    nests_too_deep,
    parse_finite_float,
)
from git_evidence.runner.capture import hash_file

MAX_TEXT = 64 << 20  # bytes of a file that is parsed


class InspectedKind(StrEnum):
    RECEIPT = "receipt"  # a RECEIPT.json
    BUNDLE = "bundle"
    FROZEN = "frozen"  # a set of files that `freeze` wrote


class InspectionState(StrEnum):
    OK = "ok"
    INCOMPLETE = "incomplete"
    REJECTED = "rejected"


@dataclass
class Inspection:
    path: Path
    kind: InspectedKind
    fields: dict[str, Any] = field(default_factory=dict)  # the nine, or the provenance
    problems: list[str] = field(default_factory=list)  # it is malformed, altered or unsafe
    unproven: list[str] = field(default_factory=list)  # it is whole, and records no success
    missing: list[str] = field(default_factory=list)  # it is incomplete
    remarks: list[str] = field(default_factory=list)
    verified: list[str] = field(default_factory=list)  # the hashes that were recomputed, and fit
    records: list[Record] = field(default_factory=list)  # a bundle's own receipt is the first
    files: dict[str, str] = field(default_factory=dict)  # their hashes, by their paths in a bundle
    absent_files: list[str] = field(default_factory=list)  # files that its SHA256SUMS lists
    artifacts: dict[str, bytes] = field(default_factory=dict)  # those that fit the receipt
    tests: ReportCounts | None = None
    patch: str | None = None  # its path in a bundle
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

    def read(self, file: Path) -> bytes:
        if file.stat().st_size > MAX_TEXT:
            self.problems.append(f"{file.name} is larger than {MAX_TEXT >> 20} MiB")
            return b""
        return file.read_bytes()

    def read_json(self, file: Path) -> dict[str, Any] | None:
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


def inspect_receipt(path: Path) -> Inspection:
    found = Inspection(path, InspectedKind.RECEIPT)
    if not path.is_file():
        found.problems.append(f"the file {path} is missing")
    elif path.name.lower().endswith((".zip", ".tar", ".tgz", ".gz", ".xz", ".zst", ".bz2")):
        found.problems.append("it is an archive; unpack it, and name the bundle's folder")
    elif (document := found.read_json(path)) and is_frozen_set(document):
        found.kind, found.fields = InspectedKind.FROZEN, document
    elif document is not None:
        found.fields = receipt_json.tidy(document)
        found.problems += receipt_json.format_problems(found.fields)
        found.unproven += receipt_json.failure_reasons(found.fields)
        if not found.problems and found.fields["output_sha256"] != UNSET:
            _recompute(found)
    return found


def _recompute(found: Inspection) -> None:
    """The receipt's paths lead only to files below it, or below the current directory."""
    names, beside = receipt_json.output_files(found.fields), found.path.parent.resolve()
    allowed = (beside, Path.cwd())
    for start in (beside, found.fields["cwd"]):
        files = {name: _file_in(allowed, os.path.join(start, name)) for name in names}
        if names and all(files.values()):
            digest = receipt_json.hash_of_outputs({n: hash_file(f) for n, f in files.items() if f})
            if digest == found.fields["output_sha256"]:
                found.verified.append("output_sha256")
            else:
                found.problems.append(
                    f"output_sha256 does not match {join_truncated(names)} as it is now"
                )
            return
    found.remarks.append("the output is not at hand, so its hash was not recomputed")


def _file_in(folders: tuple[Path, ...], path: str) -> Path | None:
    if not os.path.isfile(path):
        return None
    real = Path(os.path.realpath(path))
    return real if any(map(real.is_relative_to, folders)) else None


def is_frozen_set(document: Mapping[str, Any]) -> bool:
    return "output_sha256" not in document and bool({"files", "tree_sha256"} & document.keys())
