"""Other people's words, made visible and short, for either format."""

from datetime import UTC, datetime

from git_evidence.explain.record_text import shorten
from git_evidence.history.report.excerpts import Excerpt
from git_evidence.model.records import Record
from git_evidence.system.log_text import for_terminal
from git_evidence.system.terminal import no_command, plain

LONGEST = 600  # characters


def line(text: str, limit: int = LONGEST) -> str:
    """A report may be printed in a CI job, whose runner reads the log for orders."""
    return shorten(no_command(plain(text[: limit + 1])), limit)


def heading(name: str) -> str:
    """Of a column. The names of like checks often differ only at their ends."""
    return line(name if len(name) <= 24 else f"{name[:10]}...{name[-11:]}")


def lines(excerpt: Excerpt) -> str:
    text = for_terminal(excerpt.data).rstrip().expandtabs(4)
    return "\n".join(map(no_command, text.split("\n")))


def moment(time: str, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    """A report is read long after it is written, so it gives no ages."""
    try:
        return datetime.fromisoformat(time).astimezone(UTC).strftime(form)
    except (ValueError, OverflowError):
        return "an unknown date"


def when(record: Record) -> str:
    return f"on {moment(record.time)}"
