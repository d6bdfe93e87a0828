"""Chooses the run to export, and writes it as a file or as a bundle."""

import os
import re
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from shlex import join
from typing import Any, NamedTuple

from git_evidence.gate.subjects import subjects_in
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, run_command
from git_evidence.model.record_parts import (
    Result,
)
from git_evidence.model.records import SHORT_ID_LENGTH, Receipt, Record, timestamp
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.lookup import find_receipt, records_with_prefix
from git_evidence.store.pending import current_notes

STATEMENT = "https://in-toto.io/Statement/v1"
TEST_RESULT = "https://in-toto.io/attestation/test-result/v0.1"


class SelectedRun(NamedTuple):
    receipt: Receipt
    commit: Commit | None = None  # the one that the user named


def select_run(repo: Repository, given: str | None) -> SelectedRun:
    if given is None:
        if recent := recent_receipts(repo, current_notes(repo)):
            return SelectedRun(min(recent, key=lambda receipt: receipt.is_experiment))
        raise EvidenceError(
            "nothing has run in this repository",
            Hint(run_command(), "name a commit or an id, or run the checks first"),
        )
    could_be_an_id = bool(re.fullmatch(r"[0-9a-fA-F]{4,64}", given.strip()))
    if not (commit := repo.find_commit(given)):
        return (
            SelectedRun(find_receipt(repo, given))
            if could_be_an_id
            else _on(repo, repo.commit(given))
        )
    if (
        could_be_an_id
        and len(given) < 2 * SHORT_ID_LENGTH
        and records_with_prefix(repo, given.lower())
    ):
        raise EvidenceError(
            f"{given} is the start of a commit's id and a record's", Hint(advice="give more of it")
        )
    return _on(repo, commit)


def _on(repo: Repository, commit: Commit) -> SelectedRun:
    """The last run on its tree; failing that, on the same inputs."""
    subjects = subjects_in(repo, commit.tree)
    filed = current_notes(repo).on(commit.id, *subjects).receipts
    exact = [receipt for receipt in filed if receipt.tree == commit.tree]
    if found := exact or [receipt for receipt in filed if receipt.subject in subjects]:
        return SelectedRun(found[-1], commit if exact else None)
    raise EvidenceError(
        f"nothing has run on the tree of {commit.id[:7]}",
        Hint(run_command(commit=commit.id)),
    )


def records_to_export(repo: Repository, receipt: Receipt) -> list[Record]:
    """The receipt first; then the other runs of its definition on its subject, so that no failure
    is left behind, and their signatures.
    """
    filed = current_notes(repo).on(receipt.subject).records
    alike = (receipt.subject, receipt.definition)
    runs = [
        receipt,
        *(r for r in filed if isinstance(r, Receipt) and (r.subject, r.definition) == alike),
    ]
    ids = {run.id for run in runs}
    return list(dict.fromkeys([*runs, *(record for record in filed if record.signs in ids)]))


def in_toto_statement(repo: Repository, chosen: SelectedRun) -> dict[str, Any]:
    receipt = chosen.receipt
    if not (receipt.is_finished and receipt.tree):
        why = f"is {receipt.result}" if receipt.tree else "names no tree"
        raise EvidenceError(
            f"{receipt.short_id} {why}, so it is no test result", Hint(run_command())
        )
    own = None if receipt.dirty else receipt.commit
    is_flaky = any(
        isinstance(record, Receipt) and record.result == Result.FAIL
        for record in records_to_export(repo, receipt)
    )
    return _build_statement(receipt, chosen.commit.id if chosen.commit else own, is_flaky)


def default_bundle_folder(repo: Repository) -> Path:
    """One that is not there yet."""
    stamp = re.sub("[-:]", "", timestamp(time.time()))
    start = Path(repo.root if repo.has_worktree else ".", "artifacts", f"run-{stamp}")
    folder, number = start, 1
    while os.path.lexists(folder):
        folder = start.with_name(f"{start.name}-{(number := number + 1)}")
    return folder


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """It overwrites nothing, and takes back what it wrote if it cannot finish."""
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


def _build_statement(receipt: Receipt, commit: str | None, is_flaky: bool) -> dict[str, Any]:
    """`commit` is one that has exactly the tested tree, if there is one."""
    digest = {**({"gitCommit": commit} if commit else {}), "gitTree": receipt.tree}
    configuration = {
        "name": receipt.check or join(receipt.command),
        "digest": {"sha256": receipt.definition},
        "annotations": {"spec": receipt.spec.json or None, "receipt": receipt.id},
    }
    failing = receipt.tests.failing if receipt.tests else []
    return {
        "_type": STATEMENT,
        "subject": [{"name": commit or receipt.tree, "digest": digest}],
        "predicateType": TEST_RESULT,
        "predicate": {
            "result": "FAILED"
            if receipt.result != Result.PASS
            else "WARNED"
            if is_flaky
            else "PASSED",
            "configuration": [configuration],
            **({"failedTests": failing} if failing else {}),
        },
    }
