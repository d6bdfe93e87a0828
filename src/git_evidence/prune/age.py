"""Parses the ages and dates that users type, and the times in records."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime

HOUR = 3600
DAY = 24 * HOUR
#: `m` is left out: it could be minutes or months.
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), HOUR),
    **dict.fromkeys(("", "d", "day", "days"), DAY),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), 7 * DAY),
    **dict.fromkeys(("mo", "month", "months"), 30 * DAY),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 365 * DAY),
}
WORDS = {"now": 0, "yesterday": DAY, "never": math.inf}
AMOUNT = re.compile(r"([0-9]+(?:\.[0-9]+)?)[ ._]*([a-z]*)(?:[ ._]+ago)?")


def parse_cutoff(typed: str, now: float) -> float | None:
    """Return the latest time that counts as old, or None if the text is no age or date.

    A date is in local time.
    """
    text = typed.strip().lower()
    if text in WORDS:
        return now - WORDS[text]
    if match := AMOUNT.fullmatch(text):
        return now - float(match[1]) * UNITS[match[2]] if match[2] in UNITS else None
    with suppress(ValueError, OverflowError, OSError):
        return min(now, datetime.fromisoformat(text.upper()).timestamp())
    return None


def parse_record_time(text: str) -> float:
    """Return a record's time in Unix seconds. An invalid time is infinite, so it is never old."""
    with suppress(ValueError, OverflowError):
        parsed = datetime.fromisoformat(text)
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    return math.inf
