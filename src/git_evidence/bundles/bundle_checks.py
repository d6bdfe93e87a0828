"""Checks a bundle, ours or one that someone's own script made."""

import os
import re
import stat
from pathlib import Path, PurePosixPath

from git_evidence.bundles import layout, receipt_json
from git_evidence.bundles.inspection import InspectedKind, Inspection, inspect_receipt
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
MAX_FILE = 1 << 30  # bytes; git applies no patch that is larger
MAX_BYTES = 4 << 30
#: What a file manager leaves, and what is never read.
LITTER = re.compile(r"(?:^|/)(?:\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini|\.gitignore)\Z")
MARKS = (
    layout.PROVENANCE_FILE,
    layout.SUMS_FILE,
    layout.ENV_FILE,
    layout.PATCH_FILE,
    layout.RECORDS_FILE,
)


def inspect_path(repo: Repository | None, given: str) -> Inspection:
    """With a repository that has the bundle's commit, it recomputes the tree's id too."""
    path = Path(given)
    if not path.is_dir():
        return inspect_receipt(path)
    found = Inspection(path, InspectedKind.BUNDLE)
    if not any(os.path.lexists(path / name) for name in MARKS):
        if (path / receipt_json.FILE_NAME).exists():
            return inspect_receipt(path / receipt_json.FILE_NAME)
        found.missing.append(f"{layout.PROVENANCE_FILE}, with git_sha_line and patch_sha256")
        _check_junit(found, None)
        return found
    _hash_files(found)
    if not found.problems:
        _check_contents(found)
    if repo and found.receipt and not (found.problems or found.absent_files):
        _check_tree(repo, found, found.receipt)
    return found


def rebuild(repo: Repository, found: Inspection, receipt: Receipt, keep: bool) -> str | None:
    """The tree that the patch gives, if the commit that it starts from is here."""
    named = receipt.commit or ""
    commit = commit_by_id(repo.objects, named)
    if not (found.patch and receipt.tree and (commit or not named)):
        return None
    start = tree_of(commit, receipt.tree)
    return apply_patch(repo, start, (found.path / found.patch).read_bytes(), keep)


def _hash_files(found: Inspection) -> None:
    """None of them, if the bundle is past a limit."""
    sizes = {}
    for count, file in enumerate(found.path.rglob("*")):
        name, status = file.relative_to(found.path).as_posix(), file.lstat()
        if count == MAX_FILES:
            found.problems.append(f"it holds more than {MAX_FILES} files")
            return
        if stat.S_ISREG(status.st_mode):
            sizes[name] = status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            found.problems.append(f"{name} is a link or a special file, and may lead outside it")
    if large := [name for name, size in sizes.items() if size > MAX_FILE]:
        found.problems.append(f"{large[0]} is larger than {MAX_FILE >> 30} GiB")
    elif sum(sizes.values()) > MAX_BYTES:
        found.problems.append(f"its files take more than {MAX_BYTES >> 30} GiB")
    else:
        found.files = {name: hash_file(found.path / name) for name in sizes}


def _check_contents(found: Inspection) -> None:
    found.absent_files = absent = _check_sums(found)
    if layout.PROVENANCE_FILE in found.files:
        if (fields := found.read_json(found.path / layout.PROVENANCE_FILE)) is None:
            return
        found.fields = fields
    else:
        found.missing.append(layout.PROVENANCE_FILE)
    _check_sha_line(found)
    _check_patch(found)
    _check_junit(found, _named_file(found, "junit_path", layout.JUNIT_FILE))
    if gone := [
        name
        for name in absent
        if name not in (layout.JUNIT_FILE, layout.PATCH_FILE, layout.PROVENANCE_FILE)
    ]:
        found.problems.append(
            f"{layout.SUMS_FILE} lists files that are gone: {join_truncated(gone)}"
        )
    if layout.RECORDS_FILE in found.files and not found.problems:
        _read_records(found)
    if found.receipt and not (found.problems or absent):
        _check_against(found, found.receipt)


def _check_sums(found: Inspection) -> list[str]:
    """Gives the files that it lists and the bundle lacks."""
    if layout.SUMS_FILE not in found.files:
        lacking = f"there is no {layout.SUMS_FILE}, so a change to most files would not show"
        (found.problems if layout.RECORDS_FILE in found.files else found.remarks).append(lacking)
        return []
    sums, unreadable = layout.parse_sums(layout.text_of(found.read(found.path / layout.SUMS_FILE)))
    found.problems += [
        f"line {n} of {layout.SUMS_FILE} is no hash and name" for n in unreadable[:5]
    ]
    if layout.RECORDS_FILE not in found.files and sums:  # a script may have run in a folder above
        start = min((name.rpartition("/")[0] for name, _ in sums), key=len)
        if ".." not in start and sums[0][0] not in found.files:
            sums = [(name.removeprefix(start and f"{start}/"), digest) for name, digest in sums]
    absent = []
    for name, digest in sums:
        if escapes_folder(name):
            found.problems.append(
                f"{layout.SUMS_FILE} names {name}, which leads outside the bundle"
            )
        elif name not in found.files:
            absent += [] if name == layout.IGNORE_FILE else [name]  # `cp *` leaves that behind
        elif found.files[name] == digest:
            found.verified.append(name)
        elif name != layout.SUMS_FILE:  # `sha256sum * > SHA256SUMS` may list its own empty self
            found.problems.append(f"{name} does not match its hash in {layout.SUMS_FILE}")
    unlisted = found.files.keys() - {name for name, _ in sums} - {layout.SUMS_FILE}
    if strays := sorted(name for name in unlisted if not LITTER.search(name)):
        found.problems.append(f"{layout.SUMS_FILE} does not list {join_truncated(strays)}")
    return absent


def _text(found: Inspection, field: str) -> str:
    value = found.fields.get(field)
    return value.strip() if isinstance(value, str) else ""


def _named_file(found: Inspection, field: str, usual: str) -> str | None:
    """A script often records a path as it was on its own machine; then the name alone counts."""
    path = PurePosixPath(_text(found, field).replace("\\", "/") or usual)
    if ".." in path.parts:
        found.problems.append(f"{field} leads outside the bundle: {path}")
    return next((name for name in (str(path), path.name) if name in found.files), None)


def _check_sha_line(found: Inspection) -> None:
    line, sha = _text(found, "git_sha_line"), _text(found, "git_sha")
    if not line:
        found.missing.append("git_sha_line")
        return
    if sha and sha.lower() not in line.lower():
        found.problems.append("git_sha and git_sha_line name different commits")
    if layout.ENV_FILE in found.files:
        first = layout.text_of(found.read(found.path / layout.ENV_FILE)).strip().partition("\n")[0]
        if first.lower().split() != line.lower().split():
            found.problems.append(f"the first line of {layout.ENV_FILE} is not git_sha_line")


def _check_patch(found: Inspection) -> None:
    digest = _text(found, "patch_sha256").lower()
    found.patch = _named_file(found, "patch_path", layout.PATCH_FILE)
    found.missing += [] if digest else ["patch_sha256"]
    if found.patch is None:
        found.missing.append(f"the patch, {layout.PATCH_FILE}")
    elif digest and digest != found.files[found.patch]:
        found.problems.append(f"{found.patch} does not match patch_sha256")
    elif line := layout.leads_outside((found.path / found.patch).read_bytes()):
        found.problems.append(f"{found.patch} leads outside the tree: {os.fsdecode(line[:200])}")
    elif digest:
        found.verified.append("patch_sha256")


def _check_junit(found: Inspection, name: str | None) -> None:
    if name is None:
        found.missing.append(f"a JUnit report, {layout.JUNIT_FILE}")
        return
    try:
        with open(found.path / name, "rb") as file:
            found.tests = read_report(file)
    except ReportError as error:
        found.missing.append(f"a JUnit report: {name} {error}")


def _read_records(found: Inspection) -> None:
    for number, line in enumerate(split_lines(found.read(found.path / layout.RECORDS_FILE)), 1):
        if (record := parse_record(line)) is None:
            found.problems.append(f"line {number} of {layout.RECORDS_FILE} is not a record")
            return
        found.records.append(record)
        # A command may be told to write anywhere, and then its receipt has an absolute path.
        paths = list(record.artifacts)
        if isinstance(record, Receipt):
            paths = [*record.outputs, *paths, record.spec.dir or "."]
        if outside := [path for path in paths if escapes_folder(path.lstrip("/"))]:
            found.problems.append(f"a record's path leads outside the tree: {outside[0]}")
    if not (found.receipt and found.receipt.tree):
        found.problems.append(f"{layout.RECORDS_FILE} does not start with a receipt")


def _check_against(found: Inspection, receipt: Receipt) -> None:
    """SHA256SUMS can be written anew. A receipt, which may be signed, has hashes of its own."""
    listed = (
        layout.LEFT_OUT_FILE in found.files and found.read_json(found.path / layout.LEFT_OUT_FILE)
    ) or {}
    left_out = {key: names for key, names in listed.items() if isinstance(names, dict)}
    found.remarks += layout.left_out_lines(left_out)
    found.is_exact = not left_out.get("tree")
    for name, entry in receipt.artifacts.items():
        if found.files.get(place := layout.artifact_path(receipt, name)) == entry.sha256:
            found.artifacts[name] = found.read(found.path / place)
        elif place in found.files or name not in left_out.get("artifacts", ()):
            found.problems.append(f"{place} is not what the receipt stored")
    junit = layout.junit_of(receipt, found.artifacts)
    if found.files.get(layout.JUNIT_FILE) not in (None, junit and layout.sha256(junit)):
        found.problems.append(f"{layout.JUNIT_FILE} is not the report that the receipt stored")
    expected = layout.provenance_document(receipt, _text(found, "patch_sha256"), junit is not None)
    if odd := [
        key for key, value in expected.items() if found.fields.get(key) not in (value, None, "")
    ]:
        found.problems.append(
            f"{layout.PROVENANCE_FILE} differs from the receipt in {join_truncated(odd)}"
        )


def _check_tree(repo: Repository, found: Inspection, receipt: Receipt) -> None:
    tested = receipt.tree
    try:
        tree = rebuild(repo, found, receipt, keep=False) if repo.is_valid_id(tested or "") else None
    except GitError as error:
        if repo.is_caused_by_gc(error):
            raise
        found.problems.append(f"{found.patch} does not apply: {error.message}")
        return
    if tree == tested:
        found.verified.append("tree")
    elif tree and found.is_exact:
        found.problems.append(f"{found.patch} gives the tree {tree[:12]}, not the tested one")
