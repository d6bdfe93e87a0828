"""Finds the `git push` that started this hook. Git tells a hook neither its options nor its id."""

import os
from typing import NamedTuple

from git_evidence.system.child import ancestors


class PushProcess(NamedTuple):
    pid: int
    arguments: list[str]  # all that follow the program's name


def find_push_process() -> PushProcess | None:
    """Return the nearest such ancestor, or None where command lines cannot be read."""
    for pid, (program, *arguments) in ancestors():
        name = os.path.basename(program)
        if name == "git-push" or (name == "git" and "push" in arguments):
            return PushProcess(pid, arguments[:-1])  # the last word is empty
    return None
