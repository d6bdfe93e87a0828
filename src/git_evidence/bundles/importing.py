"""Adds a bundle's records and artifacts, a RECEIPT.json or a ledger entry to this repository.

Imported records are not registered as local records, so `sign` skips them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from git_evidence.bundles import receipt_json
from git_evidence.bundles.bundle_checks import rebuild_tree
from git_evidence.bundles.inspection import Inspection
from git_evidence.git.objects import Commit
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import json_digest
from git_evidence.model.record_parts import FileHash, Host, Result
from git_evidence.model.records import UNSET, Receipt, Record, is_object_id
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.notes import file_lines
from git_evidence.store.pending import current_notes
from git_evidence.store.snapshots import keep_snapshot


class ImportResult(NamedTuple):
    receipt: Receipt
    records: list[Record]
    new_count: int  # how many of the records the repository lacked
    filed_on: str | None  # the commit for which `show` lists the receipt
    can_replay: bool = False
    warnings: Sequence[str] = ()


def import_receipt(repo: Repository, inspection: Inspection) -> ImportResult:
    """File a RECEIPT.json as a receipt, on the commit that it names or else on HEAD."""
    fields = dict(inspection.fields)
    fields["command"] = _redacted(repo, fields["command"])
    git_head = fields["git_head"]
    commit = named_commit(repo, git_head)
    paths, digest = receipt_json.output_files(fields), fields["output_sha256"]
    has_file_hash = len(paths) == 1 and digest != UNSET  # several files have only a manifest hash
    receipt = _receipt_without_tree(
        fields,
        fields["command"],
        fields["exit_code"],
        commit.id if commit else git_head if is_object_id(git_head) else None,
        cwd=fields["cwd"],
        started_at=fields["started_at"],
        model_channel=fields["model_channel"],
        host=Host(host_class=fields["host_class"]),
        output_list=[FileHash(path=paths[0], sha256=digest)] if has_file_hash else [],
    )
    return file_on_commit(repo, receipt, commit or repo.head())


def import_ledger_entry(repo: Repository, inspection: Inspection) -> ImportResult:
    """File a ledger entry's run as a receipt on HEAD. The reply's stamp stays inside it."""
    run = inspection.fields["run"] | {"cmd": _redacted(repo, inspection.fields["run"]["cmd"])}
    receipt = _receipt_without_tree(
        inspection.fields | {"run": run},
        run["cmd"],
        run["code"],
        None,
        host=Host.from_json({}),
        stdout_sha256=run["stdout_sha256"],
        stderr_sha256=run["stderr_sha256"],
    )
    return file_on_commit(repo, receipt, repo.head())


def _redacted(repo: Repository, command: list[str]) -> list[str]:
    return list(map(Redactor(repo.outside_env.items(), command).redact_text, command))


def _receipt_without_tree(
    fields: dict[str, Any], command: list[str], exit_code: int, commit: str | None, **known: Any
) -> Receipt:
    """Return a file's receipt. It has no subject, so it never counts toward a verdict."""
    return Receipt(
        nonce=json_digest(fields)[:16],  # so that importing it twice adds it once
        check=None,
        definition=json_digest({"run": command}),
        commit=commit,
        recorded_tree=None,
        subject=UNSET,
        result=Result.FAIL if exit_code else Result.PASS,
        reason=f"exit code {exit_code}" if exit_code else None,
        exit_code=exit_code,
        command=command,
        **known,
        imported=fields,
    )


def named_commit(repo: Repository, text: str) -> Commit | None:
    """Return the commit whose id starts with this text from a file, if it is here."""
    return repo.find_commit(text) if text and is_object_id(text.ljust(40, "0")) else None


def file_on_commit(repo: Repository, receipt: Receipt, commit: Commit | None) -> ImportResult:
    """File a receipt that has no subject, so that `show` lists it for the commit."""
    key = commit.id if commit else receipt.id[: repo.id_length]
    new_count = _file_records(repo, {receipt: [key, receipt.commit or ""]})
    return ImportResult(receipt, [receipt], new_count, commit.id if commit else None)


def import_bundle(repo: Repository, bundle: Inspection, receipt: Receipt) -> ImportResult:
    """Store an exported bundle's artifacts and records, and its tree if that can be rebuilt."""
    if not (receipt.tree and repo.is_valid_id(receipt.tree)):
        raise EvidenceError("the bundle is from a repository with another kind of object id")
    with shared_lock(repo), ArtifactWriter(repo, len(receipt.artifacts)) as writer:
        for data in bundle.artifacts.values():
            writer.add(data)
        writer.commit()
        is_rebuilt = "tree" in bundle.verified and rebuild_tree(repo, bundle, receipt, keep=True)
        if is_rebuilt and receipt.dirty:
            keep_snapshot(repo, receipt.tree)
        new_count = _file_records(repo, {record: record.note_keys for record in bundle.records})
    can_replay = repo.objects.read(receipt.tree) is not None
    return ImportResult(receipt, bundle.records, new_count, receipt.commit, can_replay)


def _file_records(repo: Repository, keys_by_record: dict[Record, list[str]]) -> int:
    """File each record under those of its keys that are valid ids. Return how many were new."""
    lines_by_key: dict[str, list[bytes]] = {}
    for record, keys in keys_by_record.items():
        for key in filter(repo.is_valid_id, keys):
            lines_by_key.setdefault(key, []).append(record.line)
    existing = set(current_notes(repo).lines(*lines_by_key))
    file_lines(repo, lines_by_key)
    return len({line for lines in lines_by_key.values() for line in lines} - existing)
