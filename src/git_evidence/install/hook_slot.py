"""Puts our hook into the repository's own hooks folder, ahead of the hook that is there.

The slot is the path that our hook takes. The previous hook is renamed, and ours runs it.
"""

import os
import re
from pathlib import Path

from git_evidence.enforce.previous_hook import PREVIOUS_SUFFIX
from git_evidence.install.detection import (
    LEGACY_HOOK,
    is_lefthook_hook,
    is_our_hook,
    read_head,
    runs_legacy_hook,
)
from git_evidence.install.manifest import set_aside
from git_evidence.install.shims import is_unedited

# Matches a binary, a script that reads its own name, or a script that sources another.
MAY_USE_OWN_NAME = re.compile(
    rb"(?m)\0|\$\{?0|BASH_SOURCE|argv\[|__file|__FILE|PROGRAM_NAME|(?:^|[;&|])\s*(?:\.|source)\s"
)


def choose(folder: Path) -> Path | None:
    """Return the slot for our hook, or None if the existing hook might break when renamed."""
    hook = folder / "pre-push"
    if runs_legacy_hook(hook):
        return folder / LEGACY_HOOK
    if not os.access(hook, os.X_OK) or is_lefthook_hook(hook):
        return hook
    return None if MAY_USE_OWN_NAME.search(read_head(hook)) else hook


def move_previous_hook(slot: Path, hook: str = "pre-push") -> Path | None:
    """Rename the hook that is in the slot, if any, and return its new path."""
    return slot.rename(slot.with_name(hook + PREVIOUS_SUFFIX)) if os.path.lexists(slot) else None


def restore(folder: Path, hook: str = "pre-push") -> tuple[bool, list[str]]:
    """Remove our hook, and move the previous hook back.

    Returns whether our hook was there, and warnings.
    """
    previous = folder / (hook + PREVIOUS_SUFFIX)
    # pre-commit and prek rename our hook to the second of these, and lefthook to the third.
    names = (hook, f"{hook}.legacy", f"{hook}.old")
    our_hooks = [folder / name for name in names if is_our_hook(folder / name)]
    warnings = []
    for path in our_hooks:
        if is_unedited(path):
            path.unlink()
        else:
            warnings.append(f"our hook had been edited; that version is now {set_aside(path)}")
    slot, current = (our_hooks[0] if our_hooks else folder / hook), folder / hook
    if not os.path.lexists(previous):
        return bool(our_hooks), warnings
    if not os.path.lexists(slot):
        previous.rename(slot)
    elif is_lefthook_hook(previous) or (current.is_file() and _same_content(previous, current)):
        previous.unlink()  # its hook manager has already rewritten it
    else:
        saved = set_aside(previous)
        warnings.append(f"another hook had replaced ours; the one from before both is now {saved}")
    return bool(our_hooks), warnings


def _same_content(path: Path, other: Path) -> bool:
    return path.is_file() and path.read_bytes() == other.read_bytes()
