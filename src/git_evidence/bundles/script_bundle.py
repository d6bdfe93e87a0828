"""Imports a bundle that another script wrote, which has no records, no command and no exit code.

Its receipt names the rebuilt tree, so that it can be replayed, and no subject, so that it never
counts toward a verdict.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from git_evidence.bundles import layout
from git_evidence.bundles.importing import ImportResult, file_on_commit, named_commit
from git_evidence.bundles.inspection import Inspection
from git_evidence.git.command import GitError
from git_evidence.git.objects import Commit, entry_at
from git_evidence.git.patch import apply_patch
from git_evidence.git.refs import shared_lock
from git_evidence.git.repository import Repository
from git_evidence.model.cases import MAX_TEST_NAME_LENGTH
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence, git
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.policy import json_digest
from git_evidence.model.record_parts import Artifact, Host, Result
from git_evidence.model.records import MAX_RECORDED_PATHS, UNSET, Receipt, timestamp
from git_evidence.run.collecting import MAX_FILE_BYTES
from git_evidence.run.provenance import PLACEHOLDERS, provenance_in
from git_evidence.runner.capture import Capture
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter
from git_evidence.store.snapshots import keep_snapshot

COMMIT_ID = re.compile(r"\b[0-9a-f]{7,64}\b")
UNTRACKED_ENTRY = re.compile(r'(?m)^\?\? ([^"\r\n]+)')  # of `git status --porcelain`
BUNDLES_FOLDER = "artifacts/"


def import_script_bundle(repo: Repository, bundle: Inspection) -> ImportResult:
    """Store the bundle's report, its env.txt and its tree, with a receipt that admits nothing."""
    commit, redactor = _base_commit(repo, bundle), Redactor(repo.outside_env.items())
    stated = {"git_sha": commit.id, "patch_sha256": bundle.files.get(bundle.patch or "", "")}
    tests = bundle.tests
    if tests:
        names = (redactor.redact_text(name)[:MAX_TEST_NAME_LENGTH] for name in tests.failing)
        tests = tests.with_failing(list(names))
    failures = tests.failures if tests else 0
    with shared_lock(repo):
        tree = _rebuild_tree(repo, bundle, commit)
        if paths := [change.path for change in repo.diff(commit.tree, tree)]:
            keep_snapshot(repo, tree)
        receipt = Receipt(
            nonce=json_digest(stated)[:16],  # so that importing it twice adds it once
            check=None,
            definition=json_digest(stated),
            commit=commit.id,
            recorded_tree=tree,
            subject=UNSET,
            dirty=bool(paths),
            dirty_count=len(paths),
            dirty_paths=paths[:MAX_RECORDED_PATHS],
            result=Result.FAIL if failures else Result.UNFINISHED,  # a pass has the exit code 0
            reason=f"the report holds {pluralize(failures, 'failure')}"
            if failures
            else "its exit code is unknown",
            tests=tests,
            started_at=_utc_time(bundle.text_field("started_at_utc")) or "",
            finished_at=_utc_time(bundle.text_field("finished_at_utc")),
            host=Host.from_json({}),
            provenance=redactor.redact_value(provenance_in(bundle.fields)),
            artifact_list=_store_files(repo, bundle, redactor),
            is_set_aside=True,
            imported=stated,
        )
        result = file_on_commit(repo, receipt, commit)
    return result._replace(can_replay=True, warnings=list(_gaps(repo, bundle, commit, tree)))


def _utc_time(text: str) -> str | None:
    """Return an ISO 8601 time as records have it, or None if the text is no such time."""
    try:
        time = datetime.fromisoformat(text)
        return timestamp(time.replace(tzinfo=time.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError):
        return None


def _base_commit(repo: Repository, bundle: Inspection) -> Commit:
    stated = f"{bundle.text_field('git_sha')} {bundle.text_field('git_sha_line')}".lower()
    if not (commit_id := COMMIT_ID.search(stated)):
        raise EvidenceError(
            f"{bundle.path} names no commit, so its tree cannot be rebuilt",
            Hint(advice=f"its {bundle.provenance_file} must have git_sha or git_sha_line"),
        )
    if not (commit := named_commit(repo, commit_id[0])):
        raise EvidenceError(
            f"{bundle.path} starts from the commit {commit_id[0][:12]}, which is not here",
            Hint(git("fetch", "--all").then(evidence("import", str(bundle.path)))),
        )
    return commit


def _rebuild_tree(repo: Repository, bundle: Inspection, commit: Commit) -> str:
    problem, advice = f"{bundle.path} has no patch", "its script must write one"
    was_clean = bundle.fields.get("tree_dirty") is False
    if was_clean and not bundle.patch:
        return commit.tree
    if bundle.patch:
        try:
            patch = (bundle.path / bundle.patch).read_bytes()
            tree = apply_patch(repo, commit.tree, patch, keep=True)
        except GitError as error:
            if repo.is_caused_by_gc(error):
                raise
            problem = f"{bundle.patch} does not apply to {commit.id[:7]}: {error.message}"
        else:
            if tree != commit.tree or was_clean or not patch.strip():
                return tree
            problem = f"{bundle.patch} is not empty, yet git finds no change in it"
    raise EvidenceError(problem, Hint(git("diff", "--binary", "HEAD"), f"{advice}, as by"))


def _store_files(repo: Repository, bundle: Inspection, redactor: Redactor) -> list[Artifact]:
    files = {layout.JUNIT_FILE: bundle.report, layout.ENV_FILE: layout.ENV_FILE}
    artifacts = []
    with ArtifactWriter(repo, len(files)) as writer:
        for name, path in files.items():
            if path and path in bundle.files:
                capture = Capture(MAX_FILE_BYTES, redactor)
                capture.feed(bundle.read(bundle.path / path))
                data, redacted, capped = capture.to_store()
                sha256 = writer.add(data)
                artifacts.append(
                    Artifact(name=name, sha256=sha256, redacted=redacted, capped=capped)
                )
        writer.commit()
    return artifacts


def _gaps(repo: Repository, bundle: Inspection, commit: Commit, tree: str) -> Iterator[str]:
    """Yield what could not be read, and the signs that the patch lacks part of the tested tree."""
    for key, placeholder in PLACEHOLDERS.items():
        if placeholder is None and bundle.text_field(key):
            yield f"{key} is no number, so it is recorded as unknown"
    has_env = layout.ENV_FILE in bundle.files
    status = layout.decode_text(bundle.read(bundle.path / layout.ENV_FILE)) if has_env else ""
    untracked = UNTRACKED_ENTRY.findall(status)
    others = (
        path for path in untracked if not path.startswith(BUNDLES_FOLDER) and path != bundle.report
    )
    if lacking := [path for path in others if not entry_at(repo.objects, tree, path.rstrip("/"))]:
        yield f"the patch lacks what {layout.ENV_FILE} lists as new: {join_truncated(lacking)}"
    elif bundle.fields.get("tree_dirty") is True and tree == commit.tree and not untracked:
        yield "the tested tree had uncommitted changes, and the patch has none"
