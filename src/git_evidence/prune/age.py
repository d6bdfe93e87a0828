"""Ages and dates, as people type them and as records hold them."""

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
    """The last moment that counts as old, or None for nonsense. A date is in local time."""
    text = typed.strip().lower()
    if text in WORDS:
        return now - WORDS[text]
    if found := AMOUNT.fullmatch(text):
        return now - float(found[1]) * UNITS[found[2]] if found[2] in UNITS else None
    with suppress(ValueError, OverflowError, OSError):
        return min(now, datetime.fromisoformat(text.upper()).timestamp())
    return None


def moment_of(stamp: str) -> float:
    """Of a time in a record. One that cannot be read is never old."""
    with suppress(ValueError, OverflowError):
        read = datetime.fromisoformat(stamp)
        return (read if read.tzinfo else read.replace(tzinfo=UTC)).timestamp()
    return math.inf
