"""The words for tests that no longer run."""

from typing import Any

from git_evidence.explain.record_text import shorten
from git_evidence.explain.weakened import Weakened
from git_evidence.model.phrases import count, some
from git_evidence.model.ratchet import executed

NAMES_SHOWN = 10


def sentences(weakened: Weakened) -> list[str]:
    before, after, lost, base = weakened
    since = f"since {base[:7] if base else f'the run {before.short_id}'}"
    if lost is None:
        fewer = count(executed(before) - executed(after), "fewer test")
        return [f"{fewer} ran {since}; their names are not in this repository"]
    new = f" (and {lost.new} new ran)" if lost.new else ""
    return [
        f"{count(len(names), 'test')} {what}: {some([shorten(n, 200) for n in names], NAMES_SHOWN)}"
        for what, names in (
            (f"vanished {since}{new}", lost.vanished),
            (f"became skipped {since}", lost.skipped),
        )
        if names
    ]


def document(weakened: Weakened) -> dict[str, Any]:
    before, after, lost, base = weakened
    return {
        "base": base,
        "base_receipt": before.id,
        "base_executed": executed(before),
        "executed": executed(after),
        "vanished": lost and lost.vanished,
        "skipped": lost and lost.skipped,
    }
