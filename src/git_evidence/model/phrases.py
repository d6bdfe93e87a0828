"""Counts, lists and long text, shortened for reasons and messages."""

import shlex
from collections.abc import Sequence

MANY_CHECKS = 20  # with more checks than this, output sums up those that are alike


def pluralize(number: float, noun: str) -> str:
    return f"{number:.0f} {noun}{'' if number == 1 else 's'}"


def truncate(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def join_truncated(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    """Join the first items and count the others, as in "a, b and 3 more"."""
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + rest


def truncate_lines(lines: Sequence[str], limit: int) -> list[str]:
    """Return the first lines, and a last one that counts the others."""
    return [*lines[:limit], *([f"and {len(lines) - limit} more"] if len(lines) > limit else [])]


def format_command(command: str | Sequence[str]) -> str:
    """Return a check's `run` or `setup` as one line of shell."""
    return command if isinstance(command, str) else shlex.join(command)


def format_size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return pluralize(size, "byte")
