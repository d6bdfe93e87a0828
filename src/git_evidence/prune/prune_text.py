"""What `prune` dropped, or would."""

from collections.abc import Iterator, Sequence
from typing import Any

from git_evidence.model.hints import Hint, git
from git_evidence.model.phrases import pluralize
from git_evidence.prune.pruner import SHALLOW, Pruned
from git_evidence.system.terminal import Line, hint_line, warning_line

WAITING = "waiting for another git-evidence to finish writing"


def summary(pruned: Pruned, dry_run: bool) -> Iterator[Line]:
    damaged = f" ({len(pruned.damaged)} damaged)" if pruned.damaged else ""
    counts = (
        (len(pruned.records), "record", ""),
        (len(pruned.artifacts), "artifact", damaged),
        (len(pruned.snapshots), "snapshot", ""),
        (len(pruned.unreadable), "unreadable line", ""),
    )
    parts = ", ".join(pluralize(number, noun) + more for number, noun, more in counts if number)
    verb = "would drop" if dry_run else "dropped"
    dropped = f"{verb} {parts}" if parts else "nothing to drop"
    if not parts and pruned.shortens:
        dropped = f"{verb} only the history of the evidence refs"
    then = "would then free" if dry_run else "will free"
    yield f"{dropped}; git gc {then} about {_size(pruned.freed)}" if pruned.freed else dropped


def advice(pruned: Pruned, dry_run: bool) -> Iterator[Line]:
    if pruned.keeps_records:
        yield warning_line(f"every record stays, since {pruned.keeps_records}")
    if pruned.freed and not dry_run:
        yield hint_line(
            Hint(git("gc", "--prune=now"), "to free it now, while nothing else writes here")
        )
    if pruned.keeps_records == SHALLOW:
        yield hint_line(Hint(git("fetch", "--unshallow"), "to drop records too"))


def unreadable(lines: Sequence[bytes]) -> Iterator[Line]:
    return (f"unreadable: {_text(line)}" for line in lines)


def document(pruned: Pruned, dry_run: bool) -> dict[str, Any]:
    return {
        "dry_run": dry_run,
        "records": sorted(pruned.records),
        "artifacts": sorted(pruned.artifacts),
        "damaged": sorted(pruned.damaged),
        "snapshots": sorted(pruned.snapshots),
        "unreadable": list(map(_text, pruned.unreadable)),
        "bytes": pruned.freed,
        "keeps_records": pruned.keeps_records,
    }


def _text(line: bytes) -> str:
    return line.decode(errors="backslashreplace")


def _size(size: int) -> str:
    for unit, scale in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return pluralize(size, "byte")
