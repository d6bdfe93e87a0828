"""Prints lines, errors and JSON.

All output passes through here. Control characters are escaped, so that text from a record or a
log cannot steer a terminal or a CI runner.
"""

import json
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple, TextIO

from git_evidence.model.errors import FREE_SPACE_HINT, EvidenceError, is_disk_full
from git_evidence.model.hints import Hint

COLOUR_CODE = r"\x1b\[[0-9;]*m"

GREEN, YELLOW, RED = "32", "33", "31"
WORD_COLOURS = {  # any other highlighted word is red
    **dict.fromkeys(("pass", "admitted", "admitting", "approved"), GREEN),
    **dict.fromkeys(("agrees", "same", "yes", "ok", "comparable", "candidate", "proven"), GREEN),
    **dict.fromkeys(("flaky", "waived", "weakened", "draft", "warning:", "hint:"), YELLOW),
    **dict.fromkeys(("running", "set aside", "imported"), YELLOW),
}


class HighlightedLine(NamedTuple):
    """A line in which one word, such as `pass` or `error:`, is coloured by its meaning."""

    before: str
    word: str
    after: str = ""


Line = str | HighlightedLine


def print_lines(lines: Iterable[Line], stream: TextIO | None = None) -> None:
    """Print the lines, by default to standard error. A command's result goes to `sys.stdout`."""
    stream = stream or sys.stderr
    coloured = is_coloured(stream)
    for line in lines:
        parts = line if isinstance(line, HighlightedLine) else (line, "", "")
        before, word, after = map(escape_controls, parts)
        stream.write(finish_line(f"{before}{colourize(word, coloured)}{after}"))
    stream.flush()


def is_coloured(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def colourize(word: str, coloured: bool) -> str:
    return f"\x1b[{WORD_COLOURS.get(word.strip(), RED)}m{word}\x1b[m" if coloured and word else word


def escape_controls(text: str, keep: str = "") -> str:
    r"""Replace each control or invisible character, except those in `keep`, as by `\x1b`."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char in keep else ascii(char)[1:-1] for char in text
    )


def finish_line(line: str) -> str:
    """Return the line as it is written: safe for CI, with no trailing space, and a newline."""
    return escape_ci_commands(line.rstrip()) + "\n"


def escape_ci_commands(line: str) -> str:
    """Escape a leading `::` and every `##[`, which CI runners would take as commands."""
    line = line.replace("##[", "##\\[")
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def hint_line(hint: Hint) -> Line:
    return HighlightedLine("", "hint:", f" {hint}")


def warning_line(text: str) -> Line:
    return HighlightedLine("", "warning:", f" {text}")


def as_text(lines: Iterable[Line]) -> str:
    """Join the lines into one text, with control characters escaped and no colour."""
    return "\n".join(
        escape_controls("".join(line) if isinstance(line, HighlightedLine) else line)
        for line in lines
    )


def error_lines(error: Exception) -> list[Line]:
    message, hint = describe_error(error)
    return [HighlightedLine("", "error:", f" {message}"), *([hint_line(hint)] if hint else [])]


def describe_error(error: Exception) -> tuple[str, Hint | None]:
    """Return the error's message for the user, and a hint if a fix is known."""
    message, hint = _message_and_hint(error)
    if is_disk_full(message):
        return message, FREE_SPACE_HINT
    return message, hint


def _message_and_hint(error: Exception) -> tuple[str, Hint | None]:
    if isinstance(error, EvidenceError):
        return error.message, error.hint
    if isinstance(error, OSError):
        has_filename = isinstance(error.filename, str | bytes)
        prefix = f"{os.fsdecode(error.filename)}: " if has_filename else ""
        return f"{prefix}{error.strerror or error}", None
    if os.environ.get("GIT_EVIDENCE_DEBUG"):
        raise error
    hint = Hint(advice="please report it, with the traceback that GIT_EVIDENCE_DEBUG=1 prints")
    return f"a fault in git-evidence: {type(error).__name__}: {error}", hint


def log_as_text(data: bytes) -> str:
    """Decode a stored log for display: drop its colours, and escape other control characters."""
    text = re.sub(COLOUR_CODE, "", data.decode(errors="backslashreplace")).replace("\r\n", "\n")
    return escape_controls(text, keep="\n\t")


def print_json(document: dict[str, Any]) -> None:
    sys.stdout.write(json.dumps(document, indent=2) + "\n")
