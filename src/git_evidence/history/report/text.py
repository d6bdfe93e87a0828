"""Escapes and shortens untrusted text for either format, and limits a report's size."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import takewhile

from git_evidence.model.phrases import truncate
from git_evidence.model.records import Record
from git_evidence.system.terminal import escape_ci_commands, escape_controls

MAX_LINE_LENGTH = 600  # characters


def line(text: str, limit: int = MAX_LINE_LENGTH) -> str:
    """Return the text as one short line, with control characters and CI commands escaped.

    A report may be printed in a CI job, whose runner obeys commands that it finds in the log.
    """
    return truncate(escape_ci_commands(escape_controls(text[: limit + 1])), limit)


def heading(name: str) -> str:
    """Shorten a column's heading in the middle: similar checks often differ only at the end."""
    return line(name if len(name) <= 24 else f"{name[:10]}...{name[-11:]}")


def lines(text: str) -> str:
    """Return the text with all its lines, and with control characters and CI commands escaped."""
    text = escape_controls(text.replace("\r\n", "\n"), keep="\n\t").rstrip().expandtabs(4)
    return "\n".join(map(escape_ci_commands, text.split("\n")))


def format_time(time: str, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    """Format a timestamp as a date. A report is read long after it is written, so no ages."""
    try:
        return datetime.fromisoformat(time).astimezone(UTC).strftime(form)
    except (ValueError, OverflowError):
        return "an unknown date"


def date_of(record: Record) -> str:
    return f"on {format_time(record.time)}"


class ByteBudget:
    """A size limit that is spent first come, first served."""

    def __init__(self, size: int) -> None:
        self._left = size
        self.is_exceeded = False  # whether any piece did not fit

    def reserve(self, *pieces: str) -> bool:
        """Reserve room for all the pieces if they fit, and return whether they did."""
        size = sum(len(piece.encode()) + 1 for piece in pieces)
        if size > self._left:
            self.is_exceeded = True
            return False
        self._left -= size
        return True

    def half(self) -> "ByteBudget":
        """Return a separate budget that is half as large as the remaining room."""
        return ByteBudget(self._left // 2)

    def close(self) -> None:
        """Give up the remaining room, so that no later piece fits."""
        self._left = 0

    def fill(self, pieces: Iterable[str]) -> list[str]:
        """Return the pieces before the first that does not fit. Later pieces are not generated."""
        return list(takewhile(self.reserve, pieces))
