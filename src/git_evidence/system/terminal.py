"""Lines for a terminal. All that is printed passes through here, and stays text."""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple, TextIO

from git_evidence.model.errors import EvidenceError, is_disk_full
from git_evidence.model.hints import Hint

COLOUR = re.compile(r"\x1b\[[0-9;]*m")

GREEN, YELLOW, RED = "32", "33", "31"
COLOURS = {
    **dict.fromkeys(("pass", "admitted", "admitting", "approved"), GREEN),
    **dict.fromkeys(("agrees", "same", "yes", "ok", "comparable", "candidate", "proven"), GREEN),
    **dict.fromkeys(("flaky", "waived", "weakened", "draft", "warning:", "hint:"), YELLOW),
}


class HighlightedLine(NamedTuple):
    """A line with one word that gets its colour."""

    before: str
    word: str
    after: str = ""


Line = str | HighlightedLine


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    """To standard error, unless the lines are a command's result."""
    stream = stream or sys.stderr
    coloured = is_coloured(stream)
    for line in lines:
        before, word, after = map(
            escape_controls, line if isinstance(line, HighlightedLine) else (line, "", "")
        )
        stream.write(finish_line(f"{before}{colourize(word, coloured)}{after}"))
    stream.flush()


def is_coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def colourize(word: str, coloured: bool) -> str:
    return f"\x1b[{COLOURS.get(word.strip(), RED)}m{word}\x1b[m" if coloured and word else word


def escape_controls(text: str, keep: str = "") -> str:
    """Writes out the characters that would steer a terminal, or cannot be seen."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def finish_line(line: str) -> str:
    return escape_ci_commands(line.rstrip()) + "\n"


def escape_ci_commands(line: str) -> str:
    """CI runners take a line that starts with `::`, or holds `##[`, as an order."""
    line = line.replace("##[", "##\\[")
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def hint_line(hint: Hint) -> Line:
    return HighlightedLine("", "hint:", f" {hint}")


def warning_line(text: str) -> Line:
    return HighlightedLine("", "warning:", f" {text}")


def as_text(lines: Iterable[Line]) -> str:
    return "\n".join(
        escape_controls("".join(line) if isinstance(line, HighlightedLine) else line)
        for line in lines
    )


def error_lines(error: Exception) -> list[Line]:
    message, fix = describe_error(error)
    return [HighlightedLine("", "error:", f" {message}"), *([hint_line(fix)] if fix else [])]


def describe_error(error: Exception) -> tuple[str, Hint | None]:
    """And its fix, if one is known."""
    message, fix = _as_raised(error)
    if is_disk_full(message):
        return message, Hint(advice="free some space on that disk, and run the command again")
    return message, fix


def _as_raised(error: Exception) -> tuple[str, Hint | None]:
    if isinstance(error, EvidenceError):
        return error.message, error.hint
    if isinstance(error, OSError):
        named = isinstance(error.filename, str | bytes)
        where = f"{os.fsdecode(error.filename)}: " if named else ""
        return f"{where}{error.strerror or error}", None
    if os.environ.get("GIT_EVIDENCE_DEBUG"):
        raise error
    fix = Hint(advice="please report it, with the traceback that GIT_EVIDENCE_DEBUG=1 prints")
    return f"a fault in git-evidence: {type(error).__name__}: {error}", fix


def log_as_text(data: bytes) -> str:
    text = COLOUR.sub("", data.decode(errors="backslashreplace")).replace("\r\n", "\n")
    return escape_controls(text, keep="\n\t")


def print_json(document: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
