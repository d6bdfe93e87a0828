"""Finds out whether a check asked git for the repository's files, from git's own trace."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

#: The commands that go by the index, each with the options that make it see untracked files too.
INDEX_COMMANDS: dict[str, tuple[str, ...]] = {
    "ls-files": ("--others", "-o"),
    "grep": ("--untracked", "--no-index"),
    "diff": ("--no-index",),
    "diff-files": (),
    "diff-index": (),
    "checkout-index": (),
}
WANTED_EVENTS = tuple(b'{"event":"%s"' % name for name in (b"start", b"def_repo", b"cmd_name"))


def trace_variables(path: str) -> dict[str, str]:
    """Return the variables that make every git process append its events to this file."""
    return {
        "GIT_TRACE2_EVENT": path,
        "GIT_TRACE2_EVENT_BRIEF": "1",
        "GIT_TRACE2_EVENT_NESTING": "1",
    }


def command_blind_to_untracked(trace: Iterable[bytes], root: str) -> str | None:
    """Return the first traced command that went by the index of the worktree at `root`."""
    processes: dict[str, dict[str, Any]] = {}  # the fields of each one's events so far
    for line in trace:
        if not line.startswith(WANTED_EVENTS):
            continue
        with suppress(ValueError, KeyError):  # a process was killed in the middle of a line
            event = json.loads(os.fsdecode(line))
            process = processes[event["sid"]] = event | processes.get(event["sid"], {})
            if process["name"] in INDEX_COMMANDS and os.path.realpath(process["worktree"]) == root:
                options = INDEX_COMMANDS[process["name"]]
                if not any(_gives(word, option) for word in process["argv"] for option in options):
                    return str(process["name"])
    return None


def _gives(word: str, option: str) -> bool:
    """Return whether a word is the option or, as `-co` does, holds it among other letters."""
    is_cluster = len(option) == 2 and word.startswith("-") and word[1:].isalpha()
    return word == option or (is_cluster and option[1] in word)
