"""Builds the files of a run's bundle in memory, and keeps secrets out of them."""

from typing import NamedTuple

from git_evidence.bundles import layout
from git_evidence.bundles.exporting import records_to_export
from git_evidence.git.history import is_pushed
from git_evidence.git.lfs import filters_of
from git_evidence.git.objects import require_object, tree_of
from git_evidence.git.patch import diff_stat, make_patch
from git_evidence.git.repository import FileChange, Repository
from git_evidence.ledger.replies import reply_after
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.records import Receipt
from git_evidence.run.replaying import receipt_target
from git_evidence.run.secrets import known_variables, secrets_in_blob
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import is_secret_file, parse_env_file
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.pending import current_notes

SECRET_NAME_REASON = "its name is that of a secret file"
SECRET_CONTENT_REASON = "it holds a key, a token, or a value from the environment or a .env file"


class LeftOut(NamedTuple):
    """The sections of left-out.json. Each maps a name to the reason why the bundle lacks it."""

    tree: dict[str, str]  # changes that the patch lacks, or only points to
    artifacts: dict[str, str]
    in_part: dict[str, str]  # artifacts that were redacted or capped


class PackedBundle(NamedTuple):
    files: dict[str, bytes]
    left_out: LeftOut
    run_with_report: Receipt | None  # another run on the same tree, if this one has no report
    unpushed_commit: str | None  # the patch's base, if no remote is known to have it


def pack_bundle(repo: Repository, receipt: Receipt) -> PackedBundle:
    """Return the files of a run's bundle, with what was left out of them."""
    target = receipt_target(repo, receipt)
    if receipt.commit and not target.commit:
        raise EvidenceError(
            f"it ran on {receipt.commit[:12]}, which is not here", Hint(git("fetch", "--all"))
        )
    trees = tree_of(target.commit, target.tree), target.tree
    changes = repo.diff(*trees)

    # 1. The patch, without the files that would reveal a secret.
    settings = _settings_in_secret_files(repo, changes)
    variables = [*known_variables(repo), *settings]
    redactor = Redactor(variables)
    secret_files = dict.fromkeys(receipt.secret_paths, SECRET_CONTENT_REASON)
    for change in changes:
        if reason := _reason_to_withhold(repo, redactor, trees, change):
            secret_files[change.path] = reason
    patch = make_patch(repo, *trees, without=[c.path for c in changes if c.path in secret_files])

    # 2. The artifacts. A log that quotes a line of a secret file may reveal its other lines too.
    quoted_lines = [
        ("secret", f"{name}={quote}{value}") for name, value in settings for quote in ("", '"', "'")
    ]
    artifacts, absent = _read_artifacts(repo, Redactor([*variables, *quoted_lines]), receipt)
    junit = layout.junit_report(receipt, artifacts)

    # 3. The files.
    left_out = LeftOut(
        _changes_without_content(repo, changes) | secret_files,
        absent,
        _altered_artifacts(receipt, artifacts),
    )
    status = _status_entries(receipt, changes)
    provenance = layout.provenance_document(receipt, layout.sha256(patch), junit is not None)
    if reply := reply_after(repo, receipt):
        provenance["reply_sha256"] = reply.sha256
    records = records_to_export(repo, receipt)
    files = {
        layout.IGNORE_FILE: b"*\n",
        layout.ENV_FILE: layout.env_text(receipt, status, diff_stat(repo, *trees)),
        layout.PATCH_FILE: patch,
        layout.PROVENANCE_FILE: layout.json_bytes(provenance),
        layout.RECORDS_FILE: b"".join(record.line + b"\n" for record in records),
    }
    if junit is not None:
        files[layout.JUNIT_FILE] = junit
    if any(left_out):
        files[layout.LEFT_OUT_FILE] = layout.json_bytes(left_out._asdict())
    files |= {layout.artifact_path(receipt, name): data for name, data in artifacts.items()}
    files[layout.SUMS_FILE] = layout.sums_text(files)

    # 4. What the user should be warned of.
    unpushed = target.commit.id if target.commit and not is_pushed(repo, target.commit) else None
    recent = [] if junit or receipt.tests else recent_receipts(repo, current_notes(repo))
    run_with_report = next((run for run in recent if run.tree == receipt.tree and run.tests), None)
    return PackedBundle(files, left_out, run_with_report, unpushed)


def _settings_in_secret_files(repo: Repository, changes: list[FileChange]) -> list[tuple[str, str]]:
    """Return the names and values that the changed secret files, such as `.env`, set."""
    blobs = (c.new for c in changes if c.new and not c.submodule and is_secret_file(c.path))
    contents = (require_object(repo.objects, blob).data for blob in blobs)
    return [setting for content in contents for setting in parse_env_file(content)]


def _reason_to_withhold(
    repo: Repository, redactor: Redactor, trees: tuple[str, str], change: FileChange
) -> str | None:
    """Return why a change must stay out of the patch, or None if it reveals no secret.

    A patch reveals a file's old content too. Of a text file, it shows only the lines near a change.
    """
    if change.submodule:
        return None
    if is_secret_file(change.path):
        return SECRET_NAME_REASON
    secrets = [
        secret
        for blob in (change.old, change.new)
        for secret in secrets_in_blob(repo, redactor.secrets_in, blob)
    ]
    if not secrets:
        return None
    patch = make_patch(repo, *trees, only=[change.path])
    lines = (line.strip() for secret in secrets for line in secret.splitlines())
    is_revealed = b"\nGIT binary patch\n" in patch or any(line and line in patch for line in lines)
    return SECRET_CONTENT_REASON if is_revealed else None


def _changes_without_content(repo: Repository, changes: list[FileChange]) -> dict[str, str]:
    """Return a reason for each changed submodule or LFS file, of which a patch has only an id.

    Another machine may be unable to fetch their content.
    """
    present = [change for change in changes if change.new]
    filters = filters_of(repo.git, (change.path for change in present))
    lfs_paths = [path for path, name in filters.items() if name == "lfs"]
    return {
        **dict.fromkeys(lfs_paths, "Git LFS keeps its content; the patch has its pointer"),
        **{c.path: "it is a submodule; the patch has its id" for c in present if c.submodule},
    }


def _read_artifacts(
    repo: Repository, redactor: Redactor, receipt: Receipt
) -> tuple[dict[str, bytes], dict[str, str]]:
    """Return the contents of the artifacts to export, and a reason for each of the others."""
    contents = {}
    reasons = {
        path: "it was not stored" for path in receipt.outputs if path not in receipt.artifacts
    }
    for name, artifact in receipt.artifacts.items():
        data = read_artifact(repo, artifact.sha256)
        if data is None:
            reasons[name] = "it is not in this repository"
        elif is_secret_file(name):
            reasons[name] = SECRET_NAME_REASON
        elif redactor.secrets_in(data):
            reasons[name] = SECRET_CONTENT_REASON
        else:
            contents[name] = data
    return contents, reasons


def _altered_artifacts(receipt: Receipt, artifacts: dict[str, bytes]) -> dict[str, str]:
    """Return a reason for each artifact that was redacted or capped before it was stored."""
    alterations = {name: receipt.artifacts[name].alterations for name in artifacts}
    return {name: f"it was {how}" for name, how in alterations.items() if how}


def _status_entries(receipt: Receipt, changes: list[FileChange]) -> list[str]:
    """Return the run's `git status --porcelain`.

    A receipt records only the first entries. The rest come from the diff, and show as unstaged.
    """
    recorded = list(receipt.dirty_status)
    recorded_paths = {entry[3:] for entry in recorded}
    return recorded + [
        f"{'??' if not change.old else ' M' if change.new else ' D'} {change.path}"
        for change in changes
        if change.path not in recorded_paths
    ]
