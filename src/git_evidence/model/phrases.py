"""Counts and lists in words, for reasons and messages."""

from collections.abc import Sequence


def pluralize(number: float, noun: str) -> str:
    return f"{number:.0f} {noun}{'' if number == 1 else 's'}"


def join_truncated(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + rest


def truncate_lines(lines: Sequence[str], limit: int) -> list[str]:
    """With one more that counts the rest."""
    return [*lines[:limit], *([f"and {len(lines) - limit} more"] if len(lines) > limit else [])]


def format_command(command: str | Sequence[str]) -> str:
    """A check's `run` or `setup`."""
    from shlex import join

    return command if isinstance(command, str) else join(command)
