"""Adds the user's arguments to a check's command. A shell gets them as data, and never as code."""

import os
import re
from collections.abc import Sequence

from git_evidence.runner.shell import SHELLS

QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$\([^()]*\)""", re.DOTALL)
COMMENT = re.compile(r"(?<!\S)#.*")
POSITIONAL_PARAMETER = re.compile(r"\$\{?[@*1-9]")
SEPARATOR = re.compile(r"&&|[;\n]")
#: A command that only prepares the shell for the next one.
PREPARATION = re.compile(r"(?:cd|\.|source|export|set|unset)\s.*|\w+=\S*")
#: A pipeline, a subshell, a background job, a here-document, a comment or an open escape.
NOT_SIMPLE = re.compile(r"[|()\\]|(?<![<>])&|<<|(?<!\S)#")


def takes_arguments(run: str | Sequence[str]) -> bool:
    """Return whether it is clear which program of a check's `run` should get arguments.

    In `pytest | tee log` or `pytest; rm -f log`, the last program would destroy a named file.
    """
    script = run if isinstance(run, str) else _inline_script(run)
    return script is None or _script_with_parameters(script) is not None


def with_arguments(argv: Sequence[str], arguments: Sequence[str]) -> list[str]:
    """Return the command line of a check that `takes_arguments`, with the arguments added."""
    if not arguments or (script := _inline_script(argv)) is None:
        return [*argv, *arguments]
    return [*argv[:-1], _script_with_parameters(script) or script, argv[0], *arguments]


def _inline_script(argv: Sequence[str]) -> str | None:
    """Return SCRIPT, if the command is such as `sh -c SCRIPT`."""
    is_shell = len(argv) > 2 and os.path.basename(argv[0]) in SHELLS
    return argv[-1] if is_shell and re.fullmatch(r"-[a-z]*c", argv[-2]) else None


def _script_with_parameters(script: str) -> str | None:
    """Return a script that uses "$@": this one, or one in which its only program gets that."""
    script = script.strip().rstrip(";")
    bare = QUOTED.sub(_masked, script)
    if POSITIONAL_PARAMETER.search(COMMENT.sub("", bare)):
        return script
    *earlier, last = (command.strip() for command in SEPARATOR.split(bare))
    commands = filter(None, (COMMENT.sub("", command) for command in earlier))
    is_clear = last and not NOT_SIMPLE.search(last) and all(map(PREPARATION.fullmatch, commands))
    return f'{script} "$@"' if is_clear else None


def _masked(quoted: re.Match[str]) -> str:
    """Return a plain word in place of quoted text, or `$@` if it expands a parameter."""
    expands = quoted[0][0] not in "'\\" and POSITIONAL_PARAMETER.search(quoted[0])
    return "$@" if expands else "_"
