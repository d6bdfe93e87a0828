"""Turns a check's `run` into an argument vector in which no pipeline hides a failure."""

import os
import re
import shutil
from collections.abc import Callable, Mapping, Sequence

from git_evidence.system.programs import run_program

PIPE = re.compile(r"(?<![|>])\|(?!\|)")
SHELLS = ("sh", "bash", "dash", "ksh", "zsh")
PIPELINE_WARNING = "a pipeline reports only its last command, and may hide a failure"


def command_line(
    run: str | Sequence[str], succeeds: Callable[[list[str]], bool]
) -> tuple[list[str], str | None]:
    """Return the arguments that run the check, and a warning for the user or None.

    `succeeds` runs a command where the check will run, to find a shell that has pipefail.
    """
    if not isinstance(run, str):
        script = " ".join(run[1:]) if os.path.basename(run[0]) in SHELLS else ""
        if PIPE.search(script) and "pipefail" not in script:
            return list(run), f"{PIPELINE_WARNING}; run it with bash -o pipefail -c"
        return list(run), None
    if not PIPE.search(run):
        return ["sh", "-c", run], None
    if succeeds(["sh", "-o", "pipefail", "-c", ":"]):
        return ["sh", "-o", "pipefail", "-c", run], None
    if succeeds(["bash", "-o", "pipefail", "-c", ":"]):
        argv = ["bash", "--posix", "-o", "pipefail", "-c", run]
        return argv, "sh has no pipefail here, so bash runs this pipeline"
    return ["sh", "-c", run], f"sh has no pipefail here: {PIPELINE_WARNING}"


def find_program(program: str, cwd: str, env: Mapping[str, str]) -> str | None:
    """Return the path of the file that `program` would run in `cwd`, or None if there is none."""
    if "/" in program:
        path = shutil.which(os.path.join(cwd, program))
    else:
        folders = (os.path.join(cwd, folder) for folder in os.get_exec_path(env))
        path = shutil.which(program, path=os.pathsep.join(folders))
    return os.path.normpath(path) if path else None


def succeeds_locally(argv: list[str], env: Mapping[str, str]) -> bool:
    try:
        return run_program(argv, env=env).exit_code == 0
    except OSError:
        return False
