"""Gathers the files of a run's bundle, and keeps secrets out of them."""

from typing import NamedTuple

from git_evidence.bundles import layout
from git_evidence.bundles.exporting import records_to_export
from git_evidence.git.history import is_pushed
from git_evidence.git.lfs import filters_of
from git_evidence.git.objects import require_object, tree_of
from git_evidence.git.patch import diff_stat, make_patch
from git_evidence.git.repository import FileChange, Repository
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

BY_NAME = "its name is that of a secret file"
BY_CONTENT = "it holds a key, a token, or a value from the environment or a .env file"


class LeftOut(NamedTuple):
    """Why, by name."""

    tree: dict[str, str]  # changes that the patch lacks, or only points to
    artifacts: dict[str, str]
    in_part: dict[str, str]  # artifacts that were redacted or capped


class PackedBundle(NamedTuple):
    files: dict[str, bytes]
    left_out: LeftOut
    instead: Receipt | None  # another run on this tree, which has the report that this one lacks
    unpushed: str | None  # the commit that the patch starts from, if no remote is known to have it


def pack_bundle(repo: Repository, receipt: Receipt) -> PackedBundle:
    target = receipt_target(repo, receipt)
    if (named := receipt.commit) and not target.commit:
        raise EvidenceError(
            f"it ran on {named[:12]}, which is not here", Hint(git("fetch", "--all"))
        )
    trees = tree_of(target.commit, target.tree), target.tree
    changes = repo.diff(*trees)
    files_named = [c.new for c in changes if c.new and not c.submodule and is_secret_file(c.path)]
    withheld = [
        one
        for blob in files_named
        for one in parse_env_file(require_object(repo.objects, blob).data)
    ]
    variables = [*known_variables(repo), *withheld]
    redactor = Redactor(variables)
    secret = dict.fromkeys(receipt.secret_paths, BY_CONTENT)
    secret |= {c.path: why for c in changes if (why := _secret(repo, redactor, trees, c))}
    patch = make_patch(repo, *trees, without=[c.path for c in changes if c.path in secret])
    # A log that quotes such a file gives away its other settings too.
    quoted = [("secret", f"{name}={q}{value}") for name, value in withheld for q in ("", '"', "'")]
    artifacts, absent = _artifacts(repo, Redactor([*variables, *quoted]), receipt)
    left_out = LeftOut(_only_named(repo, changes) | secret, absent, _in_part(receipt, artifacts))
    junit = layout.junit_of(receipt, artifacts)
    files = {
        layout.IGNORE_FILE: b"*\n",
        layout.ENV_FILE: layout.env_text(
            receipt, _status(receipt, changes), diff_stat(repo, *trees)
        ),
        layout.PATCH_FILE: patch,
        layout.PROVENANCE_FILE: layout.json_bytes(
            layout.provenance_document(receipt, layout.sha256(patch), junit is not None)
        ),
        layout.RECORDS_FILE: b"".join(
            record.line + b"\n" for record in records_to_export(repo, receipt)
        ),
        **({} if junit is None else {layout.JUNIT_FILE: junit}),
        **({layout.LEFT_OUT_FILE: layout.json_bytes(left_out._asdict())} if any(left_out) else {}),
        **{layout.artifact_path(receipt, name): data for name, data in artifacts.items()},
    }
    unpushed = target.commit.id if target.commit and not is_pushed(repo, target.commit) else None
    recent = [] if junit or receipt.tests else recent_receipts(repo, current_notes(repo))
    instead = next((r for r in recent if r.tree == receipt.tree and r.tests), None)
    return PackedBundle(
        files | {layout.SUMS_FILE: layout.sums_text(files)}, left_out, instead, unpushed
    )


def _secret(
    repo: Repository, redactor: Redactor, trees: tuple[str, str], change: FileChange
) -> str | None:
    """A patch shows what a file was, too; but of a text, only the lines near a change."""
    if change.submodule:
        return None
    if is_secret_file(change.path):
        return BY_NAME
    secrets = [
        s
        for blob in (change.old, change.new)
        for s in secrets_in_blob(repo, redactor.secrets_in, blob)
    ]
    if not secrets:
        return None
    patch = make_patch(repo, *trees, only=[change.path])
    lines = (line.strip() for secret in secrets for line in secret.splitlines())
    shown = b"\nGIT binary patch\n" in patch or any(line and line in patch for line in lines)
    return BY_CONTENT if shown else None


def _only_named(repo: Repository, changes: list[FileChange]) -> dict[str, str]:
    """The patch has their ids, and another machine may have no way to their content."""
    present = [change for change in changes if change.new]
    filters = filters_of(repo.git, (change.path for change in present))
    large = [path for path, name in filters.items() if name == "lfs"]
    return {
        **dict.fromkeys(large, "Git LFS keeps its content; the patch has its pointer"),
        **{c.path: "it is a submodule; the patch has its id" for c in present if c.submodule},
    }


def _artifacts(
    repo: Repository, redactor: Redactor, receipt: Receipt
) -> tuple[dict[str, bytes], dict[str, str]]:
    found = {}
    absent = {
        path: "it was not stored" for path in receipt.outputs if path not in receipt.artifacts
    }
    for name, entry in receipt.artifacts.items():
        data = read_artifact(repo, entry.sha256)
        if data is None:
            absent[name] = "it is not in this repository"
        elif is_secret_file(name) or redactor.secrets_in(data):
            absent[name] = BY_NAME if is_secret_file(name) else BY_CONTENT
        else:
            found[name] = data
    return found, absent


def _in_part(receipt: Receipt, artifacts: dict[str, bytes]) -> dict[str, str]:
    altered = {name: receipt.artifacts[name].alterations for name in artifacts}
    return {name: f"it was {how}" for name, how in altered.items() if how}


def _status(receipt: Receipt, changes: list[FileChange]) -> list[str]:
    """A receipt has git's own words for its first paths. The rest are shown as not staged."""
    recorded = list(receipt.dirty_status)
    known = {entry[3:] for entry in recorded}
    return recorded + [
        f"{'??' if not change.old else ' M' if change.new else ' D'} {change.path}"
        for change in changes
        if change.path not in known
    ]
