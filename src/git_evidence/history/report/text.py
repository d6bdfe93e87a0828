"""Other people's words, made visible and short, for either format."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import takewhile

from git_evidence.explain.record_text import truncate
from git_evidence.history.report.excerpts import Excerpt
from git_evidence.model.records import Record
from git_evidence.system.terminal import escape_ci_commands, escape_controls, log_as_text

LONGEST = 600  # characters


def line(text: str, limit: int = LONGEST) -> str:
    """A report may be printed in a CI job, whose runner reads the log for orders."""
    return truncate(escape_ci_commands(escape_controls(text[: limit + 1])), limit)


def heading(name: str) -> str:
    """Of a column. The names of like checks often differ only at their ends."""
    return line(name if len(name) <= 24 else f"{name[:10]}...{name[-11:]}")


def lines(excerpt: Excerpt) -> str:
    text = log_as_text(excerpt.data).rstrip().expandtabs(4)
    return "\n".join(map(escape_ci_commands, text.split("\n")))


def moment(time: str, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    """A report is read long after it is written, so it gives no ages."""
    try:
        return datetime.fromisoformat(time).astimezone(UTC).strftime(form)
    except (ValueError, OverflowError):
        return "an unknown date"


def when(record: Record) -> str:
    return f"on {moment(record.time)}"


class ByteBudget:
    """Hands out bytes to what asks first."""

    def __init__(self, size: int) -> None:
        self._left = size
        self.is_short = False  # whether anything was turned away

    def takes(self, *pieces: str) -> bool:
        size = sum(len(piece.encode()) + 1 for piece in pieces)
        if size > self._left:
            self.is_short = True
            return False
        self._left -= size
        return True

    def close(self) -> None:
        self._left = 0

    def fill(self, pieces: Iterable[str]) -> list[str]:
        """Up to the first that does not fit. Later ones are never made."""
        return list(takewhile(self.takes, pieces))
