"""Takes a place in the repository's own hooks folder, ahead of the hook found there."""

import os
import re
from pathlib import Path

from git_evidence.enforce.previous_hook import PREVIOUS_SUFFIX
from git_evidence.install.detection import (
    LEGACY,
    hook_text,
    is_lefthook_hook,
    is_our_hook,
    runs_legacy,
)
from git_evidence.install.manifest import set_aside
from git_evidence.install.shims import is_unedited

# A binary, a script that mentions its own name, or one that reads in another which might.
KNOWS_ITS_NAME = re.compile(
    rb"(?m)\0|\$\{?0|BASH_SOURCE|argv\[|__file|__FILE|PROGRAM_NAME|(?:^|[;&|])\s*(?:\.|source)\s"
)


def choose(folder: Path) -> Path | None:
    """Where our hook can go. None if the hook there might not work under another name."""
    hook = folder / "pre-push"
    if runs_legacy(hook):
        return folder / LEGACY
    if (
        os.access(hook, os.X_OK)
        and not is_lefthook_hook(hook)
        and KNOWS_ITS_NAME.search(hook_text(hook))
    ):
        return None
    return hook


def clear(slot: Path, hook: str = "pre-push") -> Path | None:
    """Moves the hook in the slot aside, if there is one, and gives its new path."""
    return slot.rename(slot.with_name(hook + PREVIOUS_SUFFIX)) if os.path.lexists(slot) else None


def restore(folder: Path, hook: str = "pre-push") -> tuple[bool, list[str]]:
    """Puts the earlier hook where ours now is. Gives whether ours was there, and warnings."""
    earlier = folder / (hook + PREVIOUS_SUFFIX)
    # pre-commit and prek rename our hook to the second of these, and lefthook to the third.
    ours = [
        path
        for name in (hook, f"{hook}.legacy", f"{hook}.old")
        if is_our_hook(path := folder / name)
    ]
    warnings = []
    for path in ours:
        if is_unedited(path):
            path.unlink()
        else:
            warnings.append(f"our hook had been edited; that version is now {set_aside(path)}")
    place, current = (ours[0] if ours else folder / hook), folder / hook
    if not os.path.lexists(earlier):
        return bool(ours), warnings
    if not os.path.lexists(place):
        earlier.rename(place)
    elif is_lefthook_hook(earlier) or (current.is_file() and _same(earlier, current)):
        earlier.unlink()  # its owner has written it anew
    else:
        spare = set_aside(earlier)
        warnings.append(f"another hook had replaced ours; the one from before both is now {spare}")
    return bool(ours), warnings


def _same(one: Path, other: Path) -> bool:
    return one.is_file() and one.read_bytes() == other.read_bytes()
