"""Adds a bundle's records and artifacts, or a RECEIPT.json, to this repository.

They do not join the list of what was made here, so `sign` passes over them.
"""

from typing import NamedTuple

from git_evidence.bundles import layout, receipt_json
from git_evidence.bundles.bundle_checks import rebuild
from git_evidence.bundles.inspection import Inspection
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.policy import json_digest
from git_evidence.model.record_parts import (
    FileHash,
    Host,
    Result,
)
from git_evidence.model.records import UNSET, Receipt, Record, is_object_id
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.notes import file_lines
from git_evidence.store.pending import current_notes
from git_evidence.store.snapshots import keep_snapshot


class ImportResult(NamedTuple):
    receipt: Receipt
    records: list[Record]
    new_count: int  # how many of them were not here
    filed_on: str | None  # the commit for which `show` lists the receipt
    can_replay: bool = False


def import_receipt(repo: Repository, found: Inspection) -> ImportResult:
    """Its subject is no id, so no verdict can rest on it."""
    fields = dict(found.fields)
    fields["command"] = Redactor(repo.outside_env.items(), fields["command"]).redact_value(
        fields["command"]
    )
    head, code = fields["git_head"], fields["exit_code"]
    named = repo.find_commit(head) if is_object_id(head.ljust(40, "0")) and head else None
    names, digest = receipt_json.output_files(fields), fields["output_sha256"]
    receipt = Receipt(
        nonce=json_digest(fields)[:16],  # so that importing it twice adds it once
        check=None,
        definition=json_digest({"run": fields["command"]}),
        commit=named.id if named else head if is_object_id(head) else None,
        recorded_tree=None,
        subject=UNSET,
        result=Result.FAIL if code else Result.PASS,
        reason=f"exit code {code}" if code else None,
        exit_code=code,
        command=fields["command"],
        cwd=fields["cwd"],
        started_at=fields["started_at"],
        model_channel=fields["model_channel"],
        host=Host(host_class=fields["host_class"]),
        output_list=[
            FileHash(path=n, sha256=digest) for n in names if len(names) == 1 and digest != UNSET
        ],
        imported=fields,
    )
    shown_on = named or repo.head()
    places = [shown_on.id] if shown_on else [receipt.id[: repo.id_length]]
    new = _file(repo, {receipt: [*places, receipt.commit or ""]})
    return ImportResult(receipt, [receipt], new, shown_on.id if shown_on else None)


def import_bundle(repo: Repository, found: Inspection) -> ImportResult:
    if not (receipt := found.receipt):
        raise EvidenceError(
            f"{found.path} holds no {layout.RECORDS_FILE}, so there is nothing to import",
            Hint(
                evidence("export"),
                "a bundle from another script can only be inspected; to write one that can be imported",
            ),
        )
    if not (receipt.tree and repo.is_valid_id(receipt.tree)):
        raise EvidenceError("the bundle is from a repository with another kind of object id")
    with shared_lock(repo), ArtifactWriter(repo, len(receipt.artifacts)) as writer:
        for data in found.artifacts.values():
            writer.add(data)
        writer.commit()
        if "tree" in found.verified and rebuild(repo, found, receipt, keep=True) and receipt.dirty:
            keep_snapshot(repo, receipt.tree)
        new = _file(repo, {record: record.note_keys for record in found.records})
    is_here = repo.objects.read(receipt.tree) is not None
    return ImportResult(receipt, found.records, new, receipt.commit, is_here)


def _file(repo: Repository, places: dict[Record, list[str]]) -> int:
    lines: dict[str, list[bytes]] = {}
    for record, keys in places.items():
        for key in filter(repo.is_valid_id, keys):
            lines.setdefault(key, []).append(record.line)
    before = set(current_notes(repo).lines(*lines))
    file_lines(repo, lines)
    return len({line for own in lines.values() for line in own} - before)
