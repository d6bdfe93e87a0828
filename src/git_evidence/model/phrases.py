"""Counts and lists in words, for reasons and messages."""

from collections.abc import Sequence


def count(number: float, noun: str) -> str:
    return f"{number:.0f} {noun}{'' if number == 1 else 's'}"


def some(items: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    rest = f" and {len(items) - limit} more" if len(items) > limit else ""
    return separator.join(items[:limit]) + rest
