"""Describes standing copies for `doctor`, `prune` and `uninstall`."""

from git_evidence.model.hints import Hint, command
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
        *map(_stuck_warning, freed.stuck),
    ]


def _stuck_warning(folder: str) -> str:
    hint = Hint(command("sudo", "rm", "-rf", folder), "to free it")
    return f"a copy holds files that you may not remove; {hint}"
