"""Markdown in which other people's words stay text, and verdicts as a CI job's summary."""

import re
from collections.abc import Sequence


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
