"""The files of a bundle: their names, and the text of those that are made from a receipt."""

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

ENV_FILE, PATCH_FILE, JUNIT_FILE, PROVENANCE_FILE = (
    "env.txt",
    "agent.patch",
    "junit.xml",
    "provenance.json",
)
RECORDS_FILE, LEFT_OUT_FILE, SUMS_FILE, IGNORE_FILE = (
    "records.jsonl",
    "left-out.json",
    "SHA256SUMS",
    ".gitignore",
)
SUM = re.compile(r"(?P<hash>[0-9a-fA-F]{64}) [ *](?:\./)?(?P<name>.+)")
TAGGED_SUM = re.compile(r"SHA256 \((?:\./)?(?P<name>.+)\) = (?P<hash>[0-9a-fA-F]{64})")
#: The lines that name a path, in git's patches and in others. A hunk's lines can look like those.
GIT_NAMING = re.compile(rb"(?m)^(?:diff --git|(?:rename|copy) (?:from|to)) (.*)")
PLAIN_NAMING = re.compile(rb"(?m)^--- (.*)\n\+\+\+ (.*)\n@@")
LEADS_OUT = re.compile(rb"""(?i)(?:^"?|/)(?:\.\.|\.git)(?:[/"\t\r]|$)|^"?/(?!dev/null)""")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def json_bytes(document: object) -> bytes:
    return json.dumps(document, indent=2).encode() + b"\n"


def sha_line(receipt: Receipt) -> str:
    return f"git_sha {receipt.commit or UNSET}"


def env_text(receipt: Receipt, status: Sequence[str], diff_stat: str) -> bytes:
    environment = receipt.environment
    versions = {"python": environment.python, "cc": environment.cc, "tool": environment.tool}
    lines = [
        sha_line(receipt),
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
    shown = (line if line.isprintable() else ascii(line)[1:-1] for line in lines)
    return "".join(f"{line}\n" for line in shown).encode()


def provenance_document(receipt: Receipt, patch_sha256: str, has_junit: bool) -> dict[str, Any]:
    given = receipt.provenance.json if receipt.provenance else {}
    return {
        "git_sha": receipt.commit or UNSET,
        "git_sha_line": sha_line(receipt),
        "tree_dirty": receipt.dirty,
        **{
            key: PLACEHOLDERS[key] if given.get(key) is None else given[key] for key in PLACEHOLDERS
        },
        "started_at_utc": receipt.started_at or None,
        "finished_at_utc": receipt.finished_at,
        "junit_path": JUNIT_FILE,
        "junit_present": has_junit,
        "patch_path": PATCH_FILE,
        "patch_sha256": patch_sha256,
    }


def is_log(receipt: Receipt, name: str) -> bool:
    return name in ("stdout", "stderr") or (name == "setup" and receipt.clean_copy)


def artifact_path(receipt: Receipt, name: str) -> str:
    """Of an artifact. A name that is no plain path inside the bundle gives way to its hash."""
    if is_log(receipt, name):
        return f"logs/{name}.log"
    if escapes_folder(name) or not name.isprintable() or "\\" in name:
        return f"other/{sha256(ascii(name).encode())[:16]}"
    return f"outputs/{name.removeprefix('./')}"


def junit_of(receipt: Receipt, artifacts: Mapping[str, bytes]) -> bytes | None:
    """The run's report, or all of them under one root. A capped one is no longer XML."""
    reports = {
        name: data
        for name, data in artifacts.items()
        if not is_log(receipt, name) and looks_like_report(data.replace(b"\0", b""))
    }
    if not reports or any(receipt.artifacts[name].capped for name in reports):
        return None
    if len(reports) == 1:
        return next(iter(reports.values()))
    texts = (text_of(data) for data in reports.values())
    roots = "\n".join(text[text.find("<testsuite") :] for text in texts)
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites>\n{roots}\n</testsuites>\n'.encode()
    )


def text_of(data: bytes) -> str:
    """UTF-8, or what a byte order mark says, as PowerShell writes one."""
    return data.decode(json.detect_encoding(data), errors="replace")


def sums_text(files: Mapping[str, bytes]) -> bytes:
    """As sha256sum writes and checks it."""
    return "".join(f"{sha256(files[name])}  {name}\n" for name in sorted(files)).encode()


def parse_sums(text: str) -> tuple[list[tuple[str, str]], list[int]]:
    """The names with their hashes, and the numbers of the lines that are neither."""
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    filled = {number: line for number, line in enumerate(lines, 1) if line.strip()}
    found = {n: SUM.fullmatch(line) or TAGGED_SUM.fullmatch(line) for n, line in filled.items()}
    sums = [(match["name"], match["hash"].lower()) for match in found.values() if match]
    return sums, [number for number, match in found.items() if not match]


def left_out_lines(left_out: Mapping[str, Mapping[str, object]]) -> list[str]:
    """left-out.json in words."""
    starts = {
        "tree": "left out of the patch, so the tree cannot be rebuilt exactly",
        "artifacts": "left out of the bundle",
        "in_part": "left out in part",
    }
    each = {key: [f"{n} ({why})" for n, why in left_out.get(key, {}).items()] for key in starts}
    return [f"{starts[key]}: {join_truncated(names, 20)}" for key, names in each.items() if names]


def leads_outside(patch: bytes) -> bytes | None:
    """The first of a patch's paths that does."""
    names = GIT_NAMING.findall(patch) or chain.from_iterable(PLAIN_NAMING.findall(patch))
    return next((name for name in names if LEADS_OUT.search(name)), None)
