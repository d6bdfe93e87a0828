"""Checks a bundle, whether `export` or someone's own script wrote it."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from git_evidence.bundles import layout, receipt_json
from git_evidence.bundles.inspection import InspectedKind, Inspection, inspect_file
from git_evidence.bundles.layout import (
    ENV_FILE,
    IGNORE_FILE,
    JUNIT_FILE,
    LEFT_OUT_FILE,
    PATCH_FILE,
    PROVENANCE_FILE,
    RECORDS_FILE,
    SUMS_FILE,
)
from git_evidence.git.command import GitError
from git_evidence.git.objects import commit_by_id, tree_of
from git_evidence.git.patch import apply_patch
from git_evidence.git.repository import Repository
from git_evidence.model.note import split_lines
from git_evidence.model.paths import escapes_folder
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import Receipt, parse_record
from git_evidence.runner.capture import hash_file
from git_evidence.runner.junit import ReportError, read_report

MAX_FILES = 20_000
MAX_FILE_BYTES = 1 << 30  # git applies no patch that is larger
MAX_TOTAL_BYTES = 4 << 30
#: Files that SHA256SUMS need not list. They are never read, and most are left by file managers.
IGNORED_FILES = re.compile(r"(?:^|/)(?:\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini|\.gitignore)\Z")
#: The fields of provenance.json that name a file, each with its default.
NAMED_FILES = {"junit_path": JUNIT_FILE, "patch_path": PATCH_FILE}
#: A folder with any of these is taken for a bundle.
IDENTIFYING_FILES = (PROVENANCE_FILE, SUMS_FILE, ENV_FILE, PATCH_FILE, RECORDS_FILE)


def inspect_path(repo: Repository | None, typed_path: str) -> Inspection:
    """Inspect the bundle or the file at a path. A provenance.json stands for its bundle.

    If `repo` has a bundle's commit, the patch is also applied, to check the tested tree's id.
    """
    path = Path(typed_path)
    bundle = Inspection(path, InspectedKind.BUNDLE)
    if not path.is_dir():
        if (bundle := inspect_file(path)).kind != InspectedKind.BUNDLE:
            return bundle
        bundle.path, bundle.provenance_file = path.parent, path.name
        has_list = any(os.path.lexists(path.with_name(name)) for name in (SUMS_FILE, RECORDS_FILE))
        _hash_files(bundle, path.parent.rglob("*") if has_list else _named_files(bundle))
    elif any(os.path.lexists(path / name) for name in IDENTIFYING_FILES):
        _hash_files(bundle, path.rglob("*"))
    elif (path / receipt_json.FILE_NAME).exists():
        return inspect_file(path / receipt_json.FILE_NAME)
    else:
        bundle.missing.append(f"{PROVENANCE_FILE}, with git_sha_line and patch_sha256")
        _check_junit(bundle, None)
        return bundle
    if not bundle.problems:
        _check_contents(bundle)
    if repo and bundle.receipt and not (bundle.problems or bundle.absent_files):
        _check_tree(repo, bundle, bundle.receipt)
    return bundle


def rebuild_tree(repo: Repository, bundle: Inspection, receipt: Receipt, keep: bool) -> str | None:
    """Apply the bundle's patch to the receipt's commit, and return the id of the resulting tree.

    Returns None if the patch or the commit is missing. The new objects are stored only if `keep`.
    """
    commit = commit_by_id(repo.objects, receipt.commit or "")
    if not (bundle.patch and receipt.tree and (commit or not receipt.commit)):
        return None
    base_tree = tree_of(commit, receipt.tree)
    return apply_patch(repo, base_tree, (bundle.path / bundle.patch).read_bytes(), keep)


def _named_files(bundle: Inspection) -> list[Path]:
    """Return the files that go with a provenance.json, whose folder may hold a whole project."""
    paths = (_named_path(bundle, field) for field in NAMED_FILES)
    names = {bundle.provenance_file, ENV_FILE, *(n for p in paths for n in (str(p), p.name))}
    files = (bundle.path / name for name in sorted(names) if not escapes_folder(name))
    root = bundle.path.resolve()
    return [f for f in files if os.path.lexists(f) and f.parent.resolve().is_relative_to(root)]


def _hash_files(bundle: Inspection, files: Iterable[Path]) -> None:
    """Set `bundle.files` to the hash of each file. Nothing is hashed if a limit is exceeded."""
    sizes = {}
    for count, file in enumerate(files):
        name, status = file.relative_to(bundle.path).as_posix(), file.lstat()
        if count == MAX_FILES:
            bundle.problems.append(f"it holds more than {MAX_FILES} files")
            return
        if stat.S_ISREG(status.st_mode):
            sizes[name] = status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            bundle.problems.append(f"{name} is a link or a special file, and may lead outside it")
    if too_large := [name for name, size in sizes.items() if size > MAX_FILE_BYTES]:
        bundle.problems.append(f"{too_large[0]} is larger than {MAX_FILE_BYTES >> 30} GiB")
    elif sum(sizes.values()) > MAX_TOTAL_BYTES:
        bundle.problems.append(f"its files take more than {MAX_TOTAL_BYTES >> 30} GiB")
    else:
        bundle.files = {name: hash_file(bundle.path / name) for name in sizes}


def _check_contents(bundle: Inspection) -> None:
    """Run the checks that need no repository."""
    bundle.absent_files = _check_sums(bundle)
    if bundle.provenance_file in bundle.files:
        if (fields := bundle.read_json(bundle.path / bundle.provenance_file)) is None:
            return
        bundle.fields = fields
    else:
        bundle.missing.append(PROVENANCE_FILE)
    _check_sha_line(bundle)
    _check_patch(bundle)
    _check_junit(bundle, _find_named_file(bundle, "junit_path"))
    only_make_it_incomplete = (JUNIT_FILE, PATCH_FILE, PROVENANCE_FILE)
    if gone := [name for name in bundle.absent_files if name not in only_make_it_incomplete]:
        bundle.problems.append(f"{SUMS_FILE} lists files that are gone: {join_truncated(gone)}")
    if RECORDS_FILE in bundle.files and not bundle.problems:
        _read_records(bundle)
    if bundle.receipt and not (bundle.problems or bundle.absent_files):
        _check_against_receipt(bundle, bundle.receipt)


def _check_sums(bundle: Inspection) -> list[str]:
    """Check the files against SHA256SUMS, and return those that it lists and the bundle lacks."""
    is_exported = RECORDS_FILE in bundle.files  # as opposed to written by someone's script
    if SUMS_FILE not in bundle.files:
        message = f"there is no {SUMS_FILE}, so a change to most files would not show"
        (bundle.problems if is_exported else bundle.remarks).append(message)
        return []
    sums, bad_lines = layout.parse_sums(layout.decode_text(bundle.read(bundle.path / SUMS_FILE)))
    bundle.problems += [f"line {n} of {SUMS_FILE} is no hash and name" for n in bad_lines[:5]]
    if sums and not is_exported:  # the script may have run sha256sum in a parent folder
        folder = min((name.rpartition("/")[0] for name, _ in sums), key=len)
        if folder and ".." not in folder and sums[0][0] not in bundle.files:
            sums = [(name.removeprefix(f"{folder}/"), digest) for name, digest in sums]
    absent = []
    for name, digest in sums:
        if escapes_folder(name):
            bundle.problems.append(f"{SUMS_FILE} names {name}, which leads outside the bundle")
        elif name not in bundle.files:
            if name != IGNORE_FILE:  # `cp *` does not copy dotfiles
                absent.append(name)
        elif bundle.files[name] == digest:
            bundle.verified.append(name)
        elif name != SUMS_FILE:  # `sha256sum * > SHA256SUMS` may list that file, while it is empty
            bundle.problems.append(f"{name} does not match its hash in {SUMS_FILE}")
    unlisted = bundle.files.keys() - {name for name, _ in sums} - {SUMS_FILE}
    if unexpected := sorted(name for name in unlisted if not IGNORED_FILES.search(name)):
        bundle.problems.append(f"{SUMS_FILE} does not list {join_truncated(unexpected)}")
    return absent


def _named_path(bundle: Inspection, field: str) -> PurePosixPath:
    return PurePosixPath(bundle.text_field(field).replace("\\", "/") or NAMED_FILES[field])


def _find_named_file(bundle: Inspection, field: str) -> str | None:
    """Return the bundle's file that a field of provenance.json names, or None if it is missing.

    A script often records a path on its own machine, so the path's last component is tried too.
    """
    path = _named_path(bundle, field)
    if ".." in path.parts:
        bundle.problems.append(f"{field} leads outside the bundle: {path}")
    return next((name for name in (str(path), path.name) if name in bundle.files), None)


def _check_sha_line(bundle: Inspection) -> None:
    """Check that git_sha_line agrees with git_sha, and with the first line of env.txt."""
    sha_line, sha = bundle.text_field("git_sha_line"), bundle.text_field("git_sha")
    if not sha_line:
        bundle.missing.append("git_sha_line")
        return
    if sha and sha.lower() not in sha_line.lower():
        bundle.problems.append("git_sha and git_sha_line name different commits")
    if ENV_FILE in bundle.files:
        env_text = layout.decode_text(bundle.read(bundle.path / ENV_FILE))
        first_line = env_text.strip().partition("\n")[0]
        if first_line.lower().split() != sha_line.lower().split():
            bundle.problems.append(f"the first line of {ENV_FILE} is not git_sha_line")


def _check_patch(bundle: Inspection) -> None:
    """Find the patch, and check that it matches its hash and stays inside the tree."""
    digest = bundle.text_field("patch_sha256").lower()
    bundle.patch = _find_named_file(bundle, "patch_path")
    if not digest:
        bundle.missing.append("patch_sha256")
    if bundle.patch is None:
        bundle.missing.append(f"the patch, {PATCH_FILE}")
    elif digest and digest != bundle.files[bundle.patch]:
        bundle.problems.append(f"{bundle.patch} does not match patch_sha256")
    elif path := layout.first_escaping_path((bundle.path / bundle.patch).read_bytes()):
        bundle.problems.append(f"{bundle.patch} leads outside the tree: {os.fsdecode(path[:200])}")
    elif digest:
        bundle.verified.append("patch_sha256")


def _check_junit(bundle: Inspection, name: str | None) -> None:
    """Read the JUnit report's counts. Without a readable report, the bundle is incomplete."""
    if name is None:
        bundle.missing.append(f"a JUnit report, {JUNIT_FILE}")
        return
    try:
        with open(bundle.path / name, "rb") as file:
            bundle.tests, bundle.report = read_report(file), name
    except ReportError as error:
        bundle.missing.append(f"a JUnit report: {name} {error}")


def _read_records(bundle: Inspection) -> None:
    """Parse records.jsonl into `bundle.records`, and check that no path leads outside the tree."""
    for number, line in enumerate(split_lines(bundle.read(bundle.path / RECORDS_FILE)), 1):
        if (record := parse_record(line)) is None:
            bundle.problems.append(f"line {number} of {RECORDS_FILE} is not a record")
            return
        bundle.records.append(record)
        paths = list(record.artifacts)
        if isinstance(record, Receipt):
            paths = [*record.outputs, *paths, record.spec.dir or "."]
        # An absolute path is allowed, since a command may be told to write anywhere.
        if outside := [path for path in paths if escapes_folder(path.lstrip("/"))]:
            bundle.problems.append(f"a record's path leads outside the tree: {outside[0]}")
    if not (bundle.receipt and bundle.receipt.tree):
        bundle.problems.append(f"{RECORDS_FILE} does not start with a receipt")


def _check_against_receipt(bundle: Inspection, receipt: Receipt) -> None:
    """Check the artifacts, the report and the provenance against the receipt.

    Anyone who alters a file can rewrite SHA256SUMS, but the receipt's own hashes may be signed.
    """
    left_out = _read_left_out(bundle)
    bundle.remarks += layout.left_out_lines(left_out)
    bundle.is_exact = not left_out.get("tree")
    for name, artifact in receipt.artifacts.items():
        path = layout.artifact_path(receipt, name)
        if bundle.files.get(path) == artifact.sha256:
            bundle.artifacts[name] = bundle.read(bundle.path / path)
        elif path in bundle.files or name not in left_out.get("artifacts", ()):
            bundle.problems.append(f"{path} is not what the receipt stored")
    junit = layout.junit_report(receipt, bundle.artifacts)
    if bundle.files.get(JUNIT_FILE) not in (None, junit and layout.sha256(junit)):
        bundle.problems.append(f"{JUNIT_FILE} is not the report that the receipt stored")
    patch_sha256 = bundle.text_field("patch_sha256")
    expected = layout.provenance_document(receipt, patch_sha256, junit is not None)
    if differing := [k for k in expected if bundle.fields.get(k) not in (expected[k], None, "")]:
        bundle.problems.append(
            f"{PROVENANCE_FILE} differs from the receipt in {join_truncated(differing)}"
        )


def _read_left_out(bundle: Inspection) -> dict[str, dict[str, object]]:
    """Return the well-formed sections of left-out.json, which a bundle need not have."""
    if LEFT_OUT_FILE not in bundle.files:
        return {}
    document = bundle.read_json(bundle.path / LEFT_OUT_FILE) or {}
    return {key: section for key, section in document.items() if isinstance(section, dict)}


def _check_tree(repo: Repository, bundle: Inspection, receipt: Receipt) -> None:
    """Check that the patch gives the tested tree, if this repository can tell."""
    is_same_id_format = repo.is_valid_id(receipt.tree or "")
    try:
        tree = rebuild_tree(repo, bundle, receipt, keep=False) if is_same_id_format else None
    except GitError as error:
        if repo.is_caused_by_gc(error):
            raise
        bundle.problems.append(f"{bundle.patch} does not apply: {error.message}")
        return
    if tree == receipt.tree:
        bundle.verified.append("tree")
    elif tree and bundle.is_exact:
        bundle.problems.append(f"{bundle.patch} gives the tree {tree[:12]}, not the tested one")
