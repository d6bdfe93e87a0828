"""What `replay` is about to run, and what came of it."""

from shlex import join
from typing import Any

from git_evidence.explain.documents import record_json
from git_evidence.explain.record_text import truncate
from git_evidence.model.phrases import format_command, join_truncated, truncate_lines
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.run.comparison import Aspect
from git_evidence.run.job import Job
from git_evidence.system.terminal import HighlightedLine, Line

DIFFERENCES_SHOWN = 10


def command_lines(receipt: Receipt, job: Job) -> list[Line]:
    target = job.target
    commit = f"{target.commit.id[:7]} {target.commit.title[:72]}" if target.commit else "no commit"
    changes = (
        f", with changes to {join_truncated(target.uncommitted, 10)}" if target.uncommitted else ""
    )
    return [*check_lines(receipt.short_id, job.check), f"  tree   {commit}{changes}"]


def check_lines(name: str, check: Check) -> list[Line]:
    """All that decides what runs, and none of it cut short."""
    facts = {
        "setup": format_command(check.setup),
        "run": format_command(check.run),
        "dir": "" if check.dir == "." else check.dir,
        "env": join(f"{name}={value}" for name, value in check.env.items()),
        "reads": join(check.products),
    }
    return [
        f"the command of {name} is from a note; your policy does not define it:",
        *(f"  {name:<6} {text}" for name, text in facts.items() if text),
    ]


def comparison_lines(
    original: Receipt, replay: Receipt, aspects: dict[str, Aspect], agree: bool | None
) -> list[Line]:
    word = {True: "agrees", False: "disagrees", None: "cannot be compared"}[agree]
    lines: list[Line] = [HighlightedLine(f"{replay.short_id} ", word, f" with {original.short_id}")]
    for key, aspect in aspects.items():
        differences = [
            f"{'' if name == key else f'{name}: '}{_value(then)} then, {_value(now)} now"
            for name, (then, now) in aspect.differences.items()
        ]
        same = f"{_value(aspect.replay[key])} both times" if key in aspect.replay else ""
        alike = same or ("" if aspect.replay else "none")
        first, *rest = truncate_lines(differences, DIFFERENCES_SHOWN) or [alike]
        label = f"  {key.replace('_', ' '):<14} "
        lines.append(HighlightedLine(label, "differs" if differences else "same   ", f"  {first}"))
        lines += [" " * (len(label) + 9) + text for text in rest]
    return lines


def _value(value: object) -> str:
    text = "none" if value is None else str(value)
    return text[:12] if len(text) == 64 and text.isalnum() else truncate(text, 80)


def replay_document(
    original: Receipt, again: Receipt, aspects: dict[str, Aspect], agree: bool | None
) -> dict[str, Any]:
    return {
        "agrees": agree,
        "original": original.id,
        "receipt": again.id,
        "comparison": {k: {"same": not a.differences, **a._asdict()} for k, a in aspects.items()},
        "receipts": [record_json(original), record_json(again)],
    }
