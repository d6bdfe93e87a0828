"""Quotes untrusted text in Markdown, so that it stays text."""

import re
from collections.abc import Sequence


def fenced(text: str) -> str:
    fence = _backticks_around(text, 3)
    return f"{fence}text\n{text}\n{fence}\n"


def code(line: str) -> str:
    """Quote a printable line as inline code, where forges find no link, mention or reference."""
    ticks, line = _backticks_around(line, 1), line.strip() or " "
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def table_row(cells: Sequence[str]) -> str:
    """Return a table's row. Parsers disagree on a bar after a backslash, so it becomes `x7c`."""
    safe = (cell.replace("\\|", "\\\\x7c").replace("|", "\\|") for cell in cells)
    return f"| {' | '.join(safe)} |\n"


def _backticks_around(text: str, fewest: int) -> str:
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall("`+", text))])
