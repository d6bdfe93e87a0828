"""Names the processes that this one descends from, so that a reused process id is no match."""

from contextlib import suppress

import psutil

LAUNCHERS = {"git", "git-evidence", "env", "sh", "bash", "dash", "zsh", "fish", "ksh", "pwsh"}


def ancestors() -> set[str]:
    """Return a name for each ancestor of this process."""
    return {identity for _, identity in _ancestors()}


def calling_program() -> str | None:
    """Return the name of the nearest ancestor that is neither git nor a shell."""
    return next((identity for program, identity in _ancestors() if program not in LAUNCHERS), None)


def _ancestors() -> list[tuple[str, str]]:
    """List each ancestor's program and name, nearest first. Process 1 is left out."""
    found = []
    with suppress(psutil.Error):
        for process in psutil.Process().parents():
            if process.pid > 1:
                found.append((process.name(), f"{process.pid} {process.create_time():.0f}"))
    return found
