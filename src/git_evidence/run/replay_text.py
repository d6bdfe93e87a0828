"""What `replay` prints: the command that it is about to run, and how the two runs compare."""

import shlex
from typing import Any

from git_evidence.explain.documents import record_json
from git_evidence.model.phrases import format_command, join_truncated, truncate, truncate_lines
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.run.comparison import Aspect
from git_evidence.run.job import Job
from git_evidence.system.terminal import HighlightedLine, Line

MAX_DIFFERENCES_SHOWN = 10


def command_lines(receipt: Receipt, job: Job) -> list[Line]:
    """Describe the command and the tree, for the user to consent to."""
    target = job.target
    tree = f"{target.commit.id[:7]} {target.commit.title[:72]}" if target.commit else "no commit"
    if target.uncommitted:
        tree += f", with changes to {join_truncated(target.uncommitted, 10)}"
    return [*check_lines(receipt.short_id, job.check), f"  tree   {tree}"]


def check_lines(source: str, check: Check) -> list[Line]:
    """Describe a check that comes from a note: everything that decides what runs, in full."""
    lines = [f"the command of {source} is from a note; your policy does not define it:"]
    lines += _definition_rows(check, "  ")
    for needed in check.needed_tables:
        lines += [f"  needs  {needed.name}, which runs first:", *_definition_rows(needed, "    ")]
    return list(lines)


def _definition_rows(check: Check, indent: str) -> list[str]:
    rows = {
        "setup": format_command(check.setup),
        "run": format_command(check.run),
        "args": shlex.join(check.arguments),
        "dir": "" if check.dir == "." else check.dir,
        "env": shlex.join(f"{name}={value}" for name, value in check.env.items()),
        "reads": shlex.join(check.products),
        "keep": shlex.join(check.keep),
    }
    return [f"{indent}{label:<6} {text}" for label, text in rows.items() if text]


def comparison_lines(
    original: Receipt, replay: Receipt, aspects: dict[str, Aspect], agrees: bool | None
) -> list[Line]:
    word = {True: "agrees", False: "disagrees", None: "cannot be compared"}[agrees]
    lines: list[Line] = [HighlightedLine(f"{replay.short_id} ", word, f" with {original.short_id}")]
    for key, aspect in aspects.items():
        lines += _aspect_lines(key, aspect)
    return lines


def replay_document(
    original: Receipt, replay: Receipt, aspects: dict[str, Aspect], agrees: bool | None
) -> dict[str, Any]:
    """Return the output of `replay --json`."""
    return {
        "agrees": agrees,
        "original": original.id,
        "receipt": replay.id,
        "comparison": {
            key: {"same": not aspect.differences, **aspect._asdict()}
            for key, aspect in aspects.items()
        },
        "receipts": [record_json(original), record_json(replay)],
    }


def _aspect_lines(key: str, aspect: Aspect) -> list[Line]:
    """Describe one aspect. An aspect with a single value, such as `result`, names it `key`."""
    label = f"  {key.replace('_', ' '):<14} "
    if not aspect.differences:
        if key in aspect.replay:
            detail = f"{_format_value(aspect.replay[key])} both times"
        else:
            detail = "" if aspect.replay else "none"
        return [HighlightedLine(label, "same   ", f"  {detail}")]
    differences = [
        f"{'' if name == key else f'{name}: '}{_format_value(then)} then, {_format_value(now)} now"
        for name, (then, now) in aspect.differences.items()
    ]
    first, *rest = truncate_lines(differences, MAX_DIFFERENCES_SHOWN)
    indent = " " * len(f"{label}differs  ")
    return [HighlightedLine(label, "differs", f"  {first}"), *(indent + text for text in rest)]


def _format_value(value: object) -> str:
    text = "none" if value is None else str(value)
    is_sha256 = len(text) == 64 and text.isalnum()
    return text[:12] if is_sha256 else truncate(text, 80)
