"""Runs a helper program, such as ssh-keygen or another hook, and waits for it to exit."""

import subprocess
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class ProgramResult(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes


def run_program(
    argv: Sequence[str],
    *,
    stdin: bytes | None = b"",
    cwd: str | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    without_terminal: bool = False,
) -> ProgramResult:
    """Run a program and capture its output. With `stdin=None`, it inherits standard input.

    Raises TimeoutError after `timeout` seconds, and another OSError if it cannot start.
    """
    try:
        completed = subprocess.run(
            argv,
            input=stdin,
            cwd=cwd,
            env=env,
            timeout=timeout,
            capture_output=True,
            start_new_session=without_terminal,
        )
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"{argv[0]} did not end in {timeout} seconds") from None
    return ProgramResult(completed.returncode, completed.stdout, completed.stderr)


def run_attached(argv: Sequence[str], stdin: bytes) -> int:
    """Run a program on this process's own output streams, and return its exit code."""
    return subprocess.run(argv, input=stdin).returncode


def run_hook_script(path: str, arguments: Sequence[str], stdin: bytes) -> int:
    """Run a hook as git does: through the shell, which also runs a script with no #! line."""
    return run_attached(["/bin/sh", "-c", 'exec "$0" "$@"', path, *arguments], stdin)
