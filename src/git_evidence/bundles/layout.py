"""The files of a bundle: their names, and how their contents are formatted and parsed."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

from git_evidence.model.paths import escapes_folder
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import UNSET, Receipt
from git_evidence.run.provenance import PLACEHOLDERS, UNSPECIFIED
from git_evidence.runner.junit import looks_like_report

ENV_FILE = "env.txt"
PATCH_FILE = "agent.patch"
JUNIT_FILE = "junit.xml"
PROVENANCE_FILE = "provenance.json"
RECORDS_FILE = "records.jsonl"
LEFT_OUT_FILE = "left-out.json"
SUMS_FILE = "SHA256SUMS"
IGNORE_FILE = ".gitignore"

GNU_SUM_LINE = re.compile(r"(?P<hash>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<name>.+)")
BSD_SUM_LINE = re.compile(r"SHA256 \((?:\./)?(?P<name>.+)\) = (?P<hash>[0-9a-fA-F]{64})")
# The header lines that name a path. A hunk's lines can look like those of a plain unified diff, so
# that pattern is used only for a patch with no git header.
GIT_DIFF_HEADER = re.compile(rb"(?m)^(?:diff --git|(?:rename|copy) (?:from|to)) (.*)")
UNIFIED_DIFF_HEADER = re.compile(rb"(?m)^--- (.*)\n\+\+\+ (.*)\n@@")
#: A path in such a header that is absolute, or has a `..` or `.git` component.
ESCAPING_PATH = re.compile(rb"""(?i)(?:^"?|/)(?:\.\.|\.git)(?:[/"\t\r]|$)|^"?/(?!dev/null)""")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def json_bytes(document: object) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def _sha_line(receipt: Receipt) -> str:
    return f"git_sha {receipt.commit or UNSET}"


def env_text(receipt: Receipt, status: Sequence[str], diff_stat: str) -> bytes:
    """Return the content of env.txt. A line with an unprintable character is escaped."""
    environment = receipt.environment
    versions = {"python": environment.python, "cc": environment.cc, "tool": environment.tool}
    lines = [
        _sha_line(receipt),
        f"tree {receipt.tree}",
        "--- git status --porcelain",
        *status,
        "--- git diff --stat",
        *diff_stat.splitlines(),
        "--- uname -a",
        environment.uname or UNSPECIFIED,
        "--- versions",
        *(f"{name}: {version or UNSPECIFIED}" for name, version in versions.items()),
        "--- lock files",
        *(f"{digest}  {path}" for path, digest in environment.lock_files.items()),
    ]
    escaped = (line if line.isprintable() else ascii(line)[1:-1] for line in lines)
    return "".join(f"{line}\n" for line in escaped).encode()


def provenance_document(receipt: Receipt, patch_sha256: str, has_junit: bool) -> dict[str, Any]:
    """Return the content of provenance.json, with a placeholder for each unrecorded field."""
    recorded = receipt.provenance.json if receipt.provenance else {}
    return {
        "git_sha": receipt.commit or UNSET,
        "git_sha_line": _sha_line(receipt),
        "tree_dirty": receipt.dirty,
        **{
            key: placeholder if recorded.get(key) is None else recorded[key]
            for key, placeholder in PLACEHOLDERS.items()
        },
        "started_at_utc": receipt.started_at or None,
        "finished_at_utc": receipt.finished_at,
        "junit_path": JUNIT_FILE,
        "junit_present": has_junit,
        "patch_path": PATCH_FILE,
        "patch_sha256": patch_sha256,
    }


def is_log(receipt: Receipt, name: str) -> bool:
    """Return whether the artifact with this name is a log, and not a report or an output."""
    return name in ("stdout", "stderr") or (name == "setup" and receipt.clean_copy)


def artifact_path(receipt: Receipt, name: str) -> str:
    """Return an artifact's path in a bundle. A name that is not a safe path is hashed."""
    if is_log(receipt, name):
        return f"logs/{name}.log"
    if escapes_folder(name) or not name.isprintable() or "\\" in name:
        return f"other/{sha256(ascii(name).encode())[:16]}"
    return f"outputs/{name.removeprefix('./')}"


def junit_report(receipt: Receipt, artifacts: Mapping[str, bytes]) -> bytes | None:
    """Return the content of junit.xml: the run's report, or several under one root element.

    Returns None if there is no report, or if one was capped and so is no longer valid XML.
    """
    reports = {
        name: data
        for name, data in artifacts.items()
        if not is_log(receipt, name) and looks_like_report(data.replace(b"\0", b""))
    }
    if not reports or any(receipt.artifacts[name].capped for name in reports):
        return None
    if len(reports) == 1:
        return next(iter(reports.values()))
    texts = (decode_text(data) for data in reports.values())
    suites = "\n".join(text[text.find("<testsuite") :] for text in texts)
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n{suites}\n</testsuites>\n'.encode()
    )


def decode_text(data: bytes) -> str:
    """Decode UTF-8, or the encoding that a byte order mark names, since PowerShell writes one."""
    return data.decode(json.detect_encoding(data), errors="replace")


def sums_text(files: Mapping[str, bytes]) -> bytes:
    """Return the content of SHA256SUMS, in the format of `sha256sum`."""
    return "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files)).encode()


def parse_sums(text: str) -> tuple[list[tuple[str, str]], list[int]]:
    """Return the names and hashes in a SHA256SUMS, and the numbers of its malformed lines."""
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    matches = {
        number: GNU_SUM_LINE.fullmatch(line) or BSD_SUM_LINE.fullmatch(line)
        for number, line in enumerate(lines, 1)
        if line.strip()
    }
    sums = [(match["name"], match["hash"].lower()) for match in matches.values() if match]
    return sums, [number for number, match in matches.items() if not match]


def left_out_lines(left_out: Mapping[str, Mapping[str, object]]) -> list[str]:
    """Return a sentence for each section of left-out.json that is not empty."""
    headings = {
        "tree": "left out of the patch, so the tree cannot be rebuilt exactly",
        "artifacts": "left out of the bundle",
        "in_part": "left out in part",
    }
    lines = []
    for section, heading in headings.items():
        if items := [f"{name} ({reason})" for name, reason in left_out.get(section, {}).items()]:
            lines.append(f"{heading}: {join_truncated(items, 20)}")
    return lines


def first_escaping_path(patch: bytes) -> bytes | None:
    """Return the first path in a patch's headers that leads outside the tree or into `.git`."""
    paths = GIT_DIFF_HEADER.findall(patch) or chain(*UNIFIED_DIFF_HEADER.findall(patch))
    return next((path for path in paths if ESCAPING_PATH.search(path)), None)
