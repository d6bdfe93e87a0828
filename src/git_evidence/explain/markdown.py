"""Markdown in which other people's words stay text, and verdicts as a CI job's summary."""

import re
from collections.abc import Sequence

from git_evidence.explain import verdict_text as render
from git_evidence.explain.explanation import Explained
from git_evidence.model.phrases import count
from git_evidence.system.terminal import as_text

LIMIT = 500_000  # bytes; GitHub takes 1 MiB from a step, and other commands may write some of it


def summary(results: Sequence[Explained]) -> str:
    """Refusals come first. All that a note or a commit says is inside a code block."""
    refused = [one for one in results if not one.verdict.admitted]
    outcome = f"{len(refused)} of {len(results)} refused" if refused else "admitted"
    parts = [f"### git-evidence: {'refused' if refused and len(results) == 1 else outcome}\n"]
    room = LIMIT
    for shown, one in enumerate([*refused, *(one for one in results if one.verdict.admitted)]):
        block = fenced(as_text([*render.full(one), *render.advice(one)]))
        if (room := room - len(block.encode())) < 0:
            parts.append(f"The job's log has {count(len(results) - shown, 'more commit')}.\n")
            break
        parts.append(block)
    return "\n" + "\n".join(parts)


def fenced(text: str) -> str:
    fence = _backticks_around(text, 3)
    return f"{fence}text\n{text}\n{fence}\n"


def code(line: str) -> str:
    """Forges find no link, mention or reference in code. The line must be printable."""
    ticks, line = _backticks_around(line, 1), line.strip() or " "
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def table_row(cells: Sequence[str]) -> str:
    """Parsers differ over a bar that follows a backslash, so that one is written out."""
    safe = (cell.replace("\\|", "\\\\x7c").replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(safe)} |\n"


def _backticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
