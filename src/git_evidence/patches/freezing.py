"""Freezes the files and the command that a patch is asked for, and finds such a set again."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from git_evidence.bundles.inspection import InspectedKind, Inspection
from git_evidence.bundles.layout import json_bytes
from git_evidence.gate.subjects import Target
from git_evidence.git.objects import empty_tree
from git_evidence.git.repository import Repository
from git_evidence.ledger.model_input import InputRecorder
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, evidence
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import Check, Policy, has_intact_spec
from git_evidence.model.record_parts import Result
from git_evidence.model.records import MAX_RECORDED_PATHS, Freeze
from git_evidence.patches.drift import hash_on_disk
from git_evidence.patches.experiment import Experiments, failed_run_hint, is_of_a_need
from git_evidence.patches.frozen_set import ARTIFACT_NAME, FrozenDocument, FrozenSet, frozen_from
from git_evidence.patches.links import (
    hash_of_link_text,
    linked_file,
    symlink_above,
    tree_of_frozen_files,
)
from git_evidence.run.planning import absolute_path
from git_evidence.store.local_records import created_locally, latest_local_records
from git_evidence.store.lookup import find_record, read_named_artifact
from git_evidence.store.pending import current_notes

FREEZE_COMMAND = evidence("freeze", "--check", "NAME")


def select(
    repo: Repository, worktree: Target, check: Check, files: Sequence[str], new: Sequence[str]
) -> FrozenSet:
    """Return the frozen set of these files, or of the whole snapshot if `files` is empty.

    `files` and `new` are paths as the user typed them. The set is not yet run or recorded.
    """
    snapshot = [change.path for change in repo.diff(empty_tree(worktree.tree), worktree.tree)]
    named = [path for argument in files for path in _files_at(repo, argument, snapshot)]
    known = {*snapshot, *named}
    hashes = {path: _hash_to_freeze(repo.root, path, known) for path in named or snapshot}
    absent = {_path_from_root(repo, argument): argument for argument in new}
    for path, argument in absent.items():
        if os.path.lexists(os.path.join(repo.root, path)):
            hint = Hint(advice=f"freeze it with --file {quote(argument)}")
            raise EvidenceError(f"{argument} is already there", hint)
    on_disk = {path: digest for path, digest in hashes.items() if digest}
    return FrozenSet(check, on_disk, list(absent), None if files else worktree.tree)


def _hash_to_freeze(root: str, path: str, known: set[str]) -> str | None:
    """Return a file's hash. A link is followed only to a `known` file, so never to `.env`."""
    text_hash = None if linked_file(root, path) in known else hash_of_link_text(root, path)
    return text_hash or hash_on_disk(root, path)


def _files_at(repo: Repository, argument: str, snapshot: Sequence[str]) -> list[str]:
    """Return the files that a --file argument names.

    A folder stands for the snapshot's files in that folder. A file may be an ignored file.
    """
    path = _path_from_root(repo, argument)
    if os.path.islink(file := os.path.join(repo.root, path)) or os.path.isfile(file):
        return [path]
    if below := [file for file in snapshot if path == "." or file.startswith(f"{path}/")]:
        return below
    raise EvidenceError(
        f"there is no file to freeze at {argument}",
        Hint(advice=f"if a patch is to create it: --new {quote(argument)}"),
    )


def _path_from_root(repo: Repository, argument: str) -> str:
    path = os.path.relpath(absolute_path(argument), repo.root)
    if escapes_folder(path) or symlink_above(repo.root, path):
        raise EvidenceError(
            f"{argument} lies outside the tree, in .git or beyond a link",
            Hint(advice="name a file of the worktree"),
        )
    return path


def freeze(experiments: Experiments, frozen: FrozenSet) -> FrozenSet:
    """Run the command for its original exit code, and return the set as it was recorded."""
    repo, check = experiments.repo, frozen.check
    check = check._replace(timeout=experiments.timeout or check.timeout)
    receipt = experiments.run(check, frozen.tree or tree_of_frozen_files(repo, frozen.files))
    if is_of_a_need(receipt, check):
        raise EvidenceError(
            f"nothing was frozen, since the check needs {receipt.check}, which did not pass",
            Hint(evidence("freeze", "--check", receipt.check or ""), "to ask for a patch to that"),
        )
    patch_may_add_program = frozen.new and receipt.never_started
    if receipt.result == Result.UNFINISHED and not patch_may_add_program:
        raise EvidenceError(
            f"nothing was frozen, since the command did not finish: {receipt.reason or ''}",
            failed_run_hint(receipt),
        )
    frozen = frozen._replace(check=check, exit_code=receipt.exit_code, receipt=receipt.id)
    document = FrozenDocument.of(frozen)
    is_secret = not has_intact_spec(receipt)
    data = json_bytes(document.json)
    recorder = InputRecorder(repo, experiments.worktree, ARTIFACT_NAME, data, is_secret)
    record = Freeze(
        check=check.name,
        command=receipt.command,
        tree_sha256=document.tree_sha256,
        exit_code=frozen.exit_code,
        receipt=frozen.receipt,
        whole=bool(frozen.tree),
        file_count=len(frozen.files),
        files=document.files[:MAX_RECORDED_PATHS],
        new=document.new[:MAX_RECORDED_PATHS],
        artifact_list=[recorder.artifact],
        subject=recorder.subject,
        commit=recorder.commit,
        at=recorder.at,
    )
    recorder.store(record)
    return frozen._replace(id=record.id)


def find_frozen(repo: Repository, name: str | None, policy: Policy) -> tuple[FrozenSet, bool]:
    """Return the frozen set that a file or an id names, and whether its command needs consent.

    The default is this worktree's newest freeze. A command needs consent if it comes from someone
    else's note and is not a check of the user's own `policy`.
    """
    if name and os.path.lexists(name):
        inspection = Inspection(Path(name), InspectedKind.FROZEN)
        if (document := inspection.read_json(inspection.path)) is None:
            raise EvidenceError(inspection.problems[0], Hint(command(FREEZE_COMMAND, "-o", "FILE")))
        return _parse_or_raise(document, name), False
    record = _find_freeze(repo, name)
    try:
        document = json.loads(read_named_artifact(repo, record, ARTIFACT_NAME)[0])
    except (ValueError, RecursionError):
        document = None
    frozen = _parse_or_raise(document if isinstance(document, dict) else {}, record.short_id)
    is_in_policy = any(check.definition == frozen.check.definition for check in policy.checks)
    return frozen._replace(id=record.id), not (is_in_policy or created_locally(repo, [record]))


def _parse_or_raise(document: dict[str, object], name: str) -> FrozenSet:
    try:
        return frozen_from(document)
    except EvidenceError as error:
        message = f"{name} is no frozen set: {error.message}"
        raise EvidenceError(message, Hint(FREEZE_COMMAND)) from None


def _find_freeze(repo: Repository, name: str | None) -> Freeze:
    """Return the record whose id or tree_sha256 starts with `name`, or by default the newest."""
    prefix = (name or "").strip().lower()
    local = latest_local_records(repo, current_notes(repo), Freeze)
    matching = (
        freeze
        for freeze in local
        if freeze.id.startswith(prefix) or freeze.tree_sha256.startswith(prefix)
    )
    if (name is None or len(prefix) >= 4) and (newest := next(matching, None)):
        return newest
    if name is None:
        without_freeze = evidence("try", "PATCH", "--check", "NAME")
        hint = Hint(without_freeze, f"{FREEZE_COMMAND}; or, without that")
        raise EvidenceError("nothing was frozen here", hint)
    try:
        record = find_record(repo, name)
    except EvidenceError:
        message = f"'{name}' names no file, and no freeze"
        raise EvidenceError(message, Hint(FREEZE_COMMAND)) from None
    if not isinstance(record, Freeze):
        raise EvidenceError(f"{name} is a {record.kind[:40]}, not a freeze", Hint(FREEZE_COMMAND))
    return record
