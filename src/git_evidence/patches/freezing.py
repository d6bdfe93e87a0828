"""Freezes the files and the command that a patch is asked for, and finds such a set again."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from shlex import quote

from git_evidence.bundles.inspection import Inspection
from git_evidence.bundles.layout import json_bytes
from git_evidence.gate.subjects import Target
from git_evidence.git.compose import tree_of_files
from git_evidence.git.objects import empty_tree
from git_evidence.git.repository import Repository
from git_evidence.ledger.model_input import InputRecorder
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, evidence
from git_evidence.model.paths import escapes_folder
from git_evidence.model.policy import Check, Policy, has_intact_spec
from git_evidence.model.record_parts import Result
from git_evidence.model.records import MAX_RECORDED_PATHS, Freeze
from git_evidence.patches.drift import hash_on_disk, link_above
from git_evidence.patches.experiment import Experiments, next_step
from git_evidence.patches.frozen_set import NAME, FrozenDocument, FrozenSet, frozen_from
from git_evidence.run.planning import absolute_path
from git_evidence.store.lookup import read_named_artifact, find_record
from git_evidence.store.pending import current_notes
from git_evidence.store.recent import created_locally, latest_local_records

FREEZE = evidence("freeze", "--check", "NAME")


def select(
    repo: Repository, now: Target, check: Check, files: Sequence[str], new: Sequence[str]
) -> FrozenSet:
    """The paths are as they were typed. With no `files`, the whole snapshot."""
    snapshot = [change.path for change in repo.diff(empty_tree(now.tree), now.tree)]
    named = [path for typed in files for path in _files_at(repo, typed, snapshot)]
    hashes = {path: hash_on_disk(repo.root, path) for path in named or snapshot}
    absent = {_from_root(repo, typed): typed for typed in new}
    for path, typed in absent.items():
        if os.path.lexists(os.path.join(repo.root, path)):
            raise EvidenceError(
                f"{typed} is already there", Hint(advice=f"freeze it with --file {quote(typed)}")
            )
    on_disk = {path: digest for path, digest in hashes.items() if digest}
    return FrozenSet(check, on_disk, list(absent), None if files else now.tree)


def _files_at(repo: Repository, typed: str, snapshot: Sequence[str]) -> list[str]:
    """A folder stands for the snapshot's files in it. A file may be an ignored one."""
    path = _from_root(repo, typed)
    if os.path.islink(file := os.path.join(repo.root, path)) or os.path.isfile(file):
        return [path]
    if below := [one for one in snapshot if path == "." or one.startswith(f"{path}/")]:
        return below
    raise EvidenceError(
        f"there is no file to freeze at {typed}",
        Hint(advice=f"if a patch is to create it: --new {quote(typed)}"),
    )


def _from_root(repo: Repository, typed: str) -> str:
    if escapes_folder(path := os.path.relpath(absolute_path(typed), repo.root)) or link_above(
        repo.root, path
    ):
        raise EvidenceError(
            f"{typed} lies outside the tree, in .git or beyond a link",
            Hint(advice="name a file of the worktree"),
        )
    return path


def freeze(experiments: Experiments, frozen: FrozenSet) -> FrozenSet:
    """Runs the command for its original exit code, and records the set."""
    repo, check = experiments.repo, frozen.check
    check = check._replace(timeout=experiments.timeout or check.timeout)
    receipt = experiments.run(check, frozen.tree or tree_of_files(repo, frozen.files))
    reason = receipt.reason or ""
    may_come_with_the_patch = frozen.new and reason.startswith("could not start")
    if receipt.result == Result.UNFINISHED and not may_come_with_the_patch:
        raise EvidenceError(
            f"nothing was frozen, since the command did not finish: {reason}",
            next_step(receipt),
        )
    frozen = frozen._replace(check=check, exit_code=receipt.exit_code, receipt=receipt.id)
    document = FrozenDocument.of(frozen)
    is_secret = not has_intact_spec(receipt)
    recorder = InputRecorder(repo, experiments.now, NAME, json_bytes(document.json), is_secret)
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


def find_frozen(repo: Repository, given: str | None, own: Policy) -> tuple[FrozenSet, bool]:
    """By default this worktree's newest. It also gives whether its command needs consent: that is
    if it comes from someone else's note, and is none of the user's `own`.
    """
    if given and os.path.lexists(given):
        found = Inspection(Path(given), "frozen")
        if (document := found.read_json(found.path)) is None:
            raise EvidenceError(found.problems[0], Hint(command(FREEZE, "-o", "FILE")))
        return _checked(document, given), False
    record = _find_freeze(repo, given)
    try:
        document = json.loads(read_named_artifact(repo, record, NAME)[0])
    except (ValueError, RecursionError):
        document = None
    frozen = _checked(document if isinstance(document, dict) else {}, record.short_id)
    is_defined = any(check.definition == frozen.check.definition for check in own.checks)
    return frozen._replace(id=record.id), not (is_defined or created_locally(repo, [record]))


def _checked(document: dict[str, object], name: str) -> FrozenSet:
    try:
        return frozen_from(document)
    except EvidenceError as error:
        raise EvidenceError(f"{name} is no frozen set: {error.message}", Hint(FREEZE)) from None


def _find_freeze(repo: Repository, given: str | None) -> Freeze:
    start = (given or "").strip().lower()
    own = latest_local_records(repo, current_notes(repo), Freeze)
    fitting = (r for r in own if r.id.startswith(start) or r.tree_sha256.startswith(start))
    if (given is None or len(start) >= 4) and (newest := next(fitting, None)):
        return newest
    if given is None:
        raise EvidenceError(
            "nothing was frozen here",
            Hint(evidence("try", "PATCH", "--check", "NAME"), f"{FREEZE}; or, without that"),
        )
    try:
        record = find_record(repo, given)
    except EvidenceError:
        raise EvidenceError(f"'{given}' names no file, and no freeze", Hint(FREEZE)) from None
    if not isinstance(record, Freeze):
        raise EvidenceError(f"{given} is a {record.kind[:40]}, not a freeze", Hint(FREEZE))
    return record
