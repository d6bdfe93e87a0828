"""Selects the run to export, builds its in-toto statement, and writes a bundle's folder."""

import os
import re
import shlex
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from git_evidence.explain.status import judge_commit
from git_evidence.explain.worktree_state import command_to_test
from git_evidence.gate.subjects import subjects_in, target_at
from git_evidence.git.excludes import add_ignore_rule, command_to_ignore, ignore_rule_for
from git_evidence.git.objects import Commit
from git_evidence.git.read_only_repository import is_read_only
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, run_command
from git_evidence.model.record_parts import Result
from git_evidence.model.records import SHORT_ID_LENGTH, Receipt, Record, timestamp
from git_evidence.model.reuse import had_same_files
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.lookup import find_receipt, records_with_prefix
from git_evidence.store.pending import current_notes
from git_evidence.system.terminal import Line, hint_line, warning_line

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "https://in-toto.io/attestation/test-result/v0.1"


class SelectedRun(NamedTuple):
    receipt: Receipt
    commit: Commit | None = None  # the commit that the user named, if it has the tested tree


def select_run(repo: Repository, revision_or_id: str | None) -> SelectedRun:
    """Return the run that the user named by a revision or a receipt's id.

    The default is this repository's last run, preferring one that is not an experiment.
    """
    if revision_or_id is None:
        if recent := recent_receipts(repo, current_notes(repo)):
            return SelectedRun(min(recent, key=lambda receipt: receipt.is_experiment))
        raise EvidenceError(
            "nothing has run in this repository",
            Hint(run_command(), "name a commit or an id, or run the checks first"),
        )
    could_be_id = bool(re.fullmatch(r"[0-9a-fA-F]{4,64}", revision_or_id.strip()))
    commit = repo.find_commit(revision_or_id)
    if could_be_id and not commit:
        return SelectedRun(find_receipt(repo, revision_or_id))
    could_be_both = could_be_id and len(revision_or_id) < 2 * SHORT_ID_LENGTH
    if could_be_both and records_with_prefix(repo, revision_or_id.lower()):
        raise EvidenceError(
            f"{revision_or_id} is the start of a commit's id and a record's",
            Hint(advice="give more of it"),
        )
    return _last_run_on(repo, commit or repo.commit(revision_or_id))


def _last_run_on(repo: Repository, commit: Commit) -> SelectedRun:
    """Return the last run on the commit's tree, or else the last one that counts for it."""
    subjects = subjects_in(repo, commit.tree)
    receipts = current_notes(repo).on(commit.id, *subjects).receipts
    if on_same_tree := [receipt for receipt in receipts if receipt.tree == commit.tree]:
        return SelectedRun(on_same_tree[-1], commit)
    if on_same_inputs := [receipt for receipt in receipts if receipt.subject in subjects]:
        verdict = judge_commit(repo, commit)
        if counting := list(filter(verdict.is_about_tree, on_same_inputs)):
            return SelectedRun(counting[-1])
    run = command_to_test(repo, commit, target_at(repo, commit).policy)
    raise EvidenceError(f"nothing has run on the tree of {commit.id[:7]}", Hint(run))


def records_to_export(repo: Repository, receipt: Receipt) -> list[Record]:
    """Return the receipt, the other runs of its definition on its subject, and their signatures.

    The other runs are included so that a pass is never exported without a failure beside it.
    """
    note = current_notes(repo).on(receipt.subject)
    key = (receipt.subject, receipt.definition)
    runs = [receipt, *(run for run in note.receipts if (run.subject, run.definition) == key)]
    run_ids = {run.id for run in runs}
    signatures = (record for record in note.records if record.signs in run_ids)
    return list(dict.fromkeys([*runs, *signatures]))


def in_toto_statement(repo: Repository, selected: SelectedRun) -> dict[str, Any]:
    """Return the run as an in-toto test result. Raises unless it is a finished run on a tree."""
    receipt = selected.receipt
    if not (receipt.is_finished and receipt.tree):
        reason = f"is {receipt.result}" if receipt.tree else "names no tree"
        raise EvidenceError(
            f"{receipt.short_id} {reason}, so it is no test result", Hint(run_command())
        )
    tested_commit = None if receipt.dirty else receipt.commit
    commit = selected.commit.id if selected.commit else tested_commit
    is_flaky = any(
        isinstance(record, Receipt)
        and record.result == Result.FAIL
        and had_same_files(record, receipt)
        for record in records_to_export(repo, receipt)
    )
    return _build_statement(receipt, commit, is_flaky)


def _build_statement(receipt: Receipt, commit: str | None, is_flaky: bool) -> dict[str, Any]:
    """Return the statement's JSON. `commit`, if given, must have exactly the tested tree."""
    digest = {**({"gitCommit": commit} if commit else {}), "gitTree": receipt.tree}
    configuration = {
        "name": receipt.check or shlex.join(receipt.command),
        "digest": {"sha256": receipt.definition},
        "annotations": {"spec": receipt.spec.json or None, "receipt": receipt.id},
    }
    result_of_pass = "WARNED" if is_flaky else "PASSED"
    failing = receipt.tests.failing if receipt.tests else []
    return {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": commit or receipt.tree, "digest": digest}],
        "predicateType": PREDICATE_TYPE,
        "predicate": {
            "result": result_of_pass if receipt.result == Result.PASS else "FAILED",
            "configuration": [configuration],
            **({"failedTests": failing} if failing else {}),
        },
    }


def default_bundle_folder(repo: Repository) -> Path:
    """Return an unused path of the form `artifacts/run-20260102T030405Z`."""
    stamp = re.sub("[-:]", "", timestamp(time.time()))
    first_choice = Path(repo.root if repo.has_worktree else ".", "artifacts", f"run-{stamp}")
    folder, number = first_choice, 1
    while os.path.lexists(folder):
        number += 1
        folder = first_choice.with_name(f"{first_choice.name}-{number}")
    return folder


def keep_out_of_snapshots(repo: Repository, path: str, is_default: bool) -> list[Line]:
    """Ignore a new file at the default path, which would make the tree stale, and say so.

    For a file that the user placed, only return a warning and the command that ignores it.
    """
    if not (rule := ignore_rule_for(repo, path)):
        return []
    if is_default and not is_read_only(repo):
        add_ignore_rule(repo, rule)
        return [f"evidence: {rule} is now ignored in .git/info/exclude, so the tree is unchanged"]
    warning = warning_line(f"{path} is not ignored, so it changes the worktree's snapshot")
    return [warning, hint_line(Hint(command_to_ignore(repo, [rule])))]


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files into a new or empty folder, which is removed if the writing fails."""
    if os.path.lexists(folder) and not (folder.is_dir() and not os.listdir(folder)):
        raise EvidenceError(
            f"{folder} is there already", Hint(advice="give -o a new or an empty folder")
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
