"""Verdicts as the Markdown of a CI job's summary."""

import re
from collections.abc import Sequence

from git_evidence.model.phrases import count
from git_evidence.operations.explain import Explained
from git_evidence.render import verdict as render
from git_evidence.render.terminal import Line, as_text

LIMIT = 500_000  # bytes; GitHub takes 1 MiB from a step, and other commands may write some of it


def summary(results: Sequence[Explained]) -> str:
    """Refusals come first. All that a note or a commit says is inside a code block."""
    refused = [one for one in results if not one.verdict.admitted]
    outcome = f"{len(refused)} of {len(results)} refused" if refused else "admitted"
    parts = [f"### git-evidence: {'refused' if refused and len(results) == 1 else outcome}\n"]
    room = LIMIT
    for shown, one in enumerate([*refused, *(one for one in results if one.verdict.admitted)]):
        block = _block([*render.full(one), *render.advice(one)])
        if (room := room - len(block.encode())) < 0:
            parts.append(f"The job's log has {count(len(results) - shown, 'more commit')}.\n")
            break
        parts.append(block)
    return "\n" + "\n".join(parts)


def _block(lines: Sequence[Line]) -> str:
    text = as_text(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}\n"
