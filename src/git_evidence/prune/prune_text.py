"""Renders what `prune` dropped, or would drop, as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from git_evidence.model.hints import Hint, git
from git_evidence.model.phrases import format_size, pluralize
from git_evidence.prune.pruner import SHALLOW, PruneResult
from git_evidence.run.standing_copies import FreedCopies
from git_evidence.system.terminal import Line, hint_line, warning_line

WAITING = "waiting for another git-evidence to finish writing"


def summary(result: PruneResult, copies: FreedCopies, dry_run: bool) -> Iterator[Line]:
    damaged = f" ({len(result.damaged)} damaged)" if result.damaged else ""
    counts = (
        (len(result.records), "record", ""),
        (len(result.artifacts), "artifact", damaged),
        (len(result.snapshots), "snapshot", ""),
        (len(result.unreadable), "unreadable line", ""),
    )
    parts = ", ".join(pluralize(number, noun) + suffix for number, noun, suffix in counts if number)
    verb = "would drop" if dry_run else "dropped"
    dropped = f"{verb} {parts}" if parts else f"nothing {'else ' * bool(copies.folders)}to drop"
    if not parts and result.shortens_history:
        dropped = f"{verb} only the history of the evidence refs"
    if result.freed_bytes:
        frees = "would then free" if dry_run else "will free"
        dropped += f"; git gc {frees} about {format_size(result.freed_bytes)}"
    yield dropped


def advice(result: PruneResult, dry_run: bool) -> Iterator[Line]:
    """Yield the warnings and hints that follow the summary."""
    if result.keeps_records_because:
        yield warning_line(f"every record stays, since {result.keeps_records_because}")
    if result.freed_bytes and not dry_run:
        caveat = "to free it now, while nothing else writes here"
        yield hint_line(Hint(git("gc", "--prune=now"), caveat))
    if result.keeps_records_because == SHALLOW:
        yield hint_line(Hint(git("fetch", "--unshallow"), "to drop records too"))


def unreadable_lines(lines: Sequence[bytes]) -> Iterator[Line]:
    return (f"unreadable: {_decode(line)}" for line in lines)


def document(result: PruneResult, copies: FreedCopies, dry_run: bool) -> dict[str, Any]:
    """Return what `--json` prints."""
    return {
        "dry_run": dry_run,
        "records": sorted(result.records),
        "artifacts": sorted(result.artifacts),
        "damaged": sorted(result.damaged),
        "snapshots": sorted(result.snapshots),
        "unreadable": list(map(_decode, result.unreadable)),
        "bytes": result.freed_bytes,
        "keeps_records": result.keeps_records_because,
        "copies": copies.folders,
        "copy_bytes": copies.size,
    }


def _decode(line: bytes) -> str:
    return line.decode(errors="backslashreplace")
