"""Describes standing copies for `doctor`, `prune` and `uninstall`."""

from git_evidence.model.phrases import format_size
from git_evidence.run.standing_copies import FreedCopies


def count_copies(number: int) -> str:
    return f"{number} standing {'copy' if number == 1 else 'copies'}"


def freed_messages(freed: FreedCopies, dry_run: bool = False) -> list[str]:
    if not freed.folders:
        return []
    verb = "would remove" if dry_run else "removed"
    return [f"{verb} {count_copies(len(freed.folders))} of {format_size(freed.size)}"]


def freed_warnings(freed: FreedCopies) -> list[str]:
    return [
        *(f"a run is using the copy in {folder}, so it stays" for folder in freed.in_use),
        *(f"the copy in {folder} could not be removed" for folder in freed.stuck),
    ]
