"""Finds the programs that a command starts, as far as its own text shows them."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile
from typing import NamedTuple

from git_evidence.runner.shell import SHELLS

OPERATOR_CHARACTERS = "();<>|&\n"
#: Words after which a command follows: the shell's own, and programs that start their arguments.
PREFIXES = {
    *("!", "{", "do", "elif", "else", "if", "then", "until", "while"),
    *("command", "env", "exec", "nice", "nohup", "sudo", "time", "timeout", "xargs", "xvfb-run"),
}
# An assignment, or an option or a number that belongs to a prefix, as in `timeout -k 5 10m`.
NOT_A_PROGRAM = re.compile(r"\w+=.*|-.*|[\d.]+[smhd]?", re.DOTALL)
COMMENT = re.compile(r"(?m)(^|[ \t])#[^'\"\n]*$|^[ \t]*#.*")


class StartedProgram(NamedTuple):
    name: str  # as the command spells it
    folder: str  # where it starts, relative to where the command does


def started_programs(run: str | Sequence[str]) -> list[StartedProgram]:
    """Return the programs of a shell string or an argument vector.

    Nothing is expanded, and no script is opened.

    >>> started_programs("cd web && timeout 60 ./t.sh")
    [StartedProgram(name='./t.sh', folder='web')]
    """
    return list(_in_script(run, ".") if isinstance(run, str) else _in_command(run, "."))


def _in_script(script: str, folder: str) -> Iterator[StartedProgram]:
    words: list[str] = []
    outer_folders: list[str] = []  # a `cd` in parentheses ends with them
    tokens = _tokens(script)
    for token in tokens:
        if token.strip(OPERATOR_CHARACTERS) or not token:
            words.append(token)
            continue
        if "<<" in token:  # the lines of a here-document are no commands
            break
        if token.endswith(("<", ">", ">&", "<&", ">|")):
            next(tokens, None)  # the file of a redirection
            continue
        words = _without_prefixes(words)
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            # With no argument, the folder is one that no program will be found in.
            folder = os.path.normpath(os.path.join(folder, words[-1] if words[1:] else "~"))
        else:
            yield from _in_command(words, folder)
        words = []
        for character in token:
            if character == "(":
                outer_folders.append(folder)
            elif character == ")" and outer_folders:
                folder = outer_folders.pop()
    yield from _in_command(words, folder)


def _in_command(words: Sequence[str], folder: str) -> Iterator[StartedProgram]:
    if not (words := _without_prefixes(words)):
        return
    program, *arguments = words
    yield StartedProgram(program, folder)
    for index, option in enumerate(arguments[:-1]):
        if os.path.basename(program) in SHELLS and re.fullmatch(r"-[a-z]*c[a-z]*", option):
            yield from _in_script(arguments[index + 1], folder)
        elif program == "find" and option == "-exec":
            yield from _in_command(arguments[index + 1 :], folder)


def _without_prefixes(words: Sequence[str]) -> list[str]:
    return list(dropwhile(lambda word: word in PREFIXES or NOT_A_PROGRAM.fullmatch(word), words))


def _tokens(script: str) -> Iterator[str]:
    """Yield the script's words and operators, as far as its quotes are balanced."""
    text = COMMENT.sub("", script).replace("\\\n", "")
    lexer = shlex.shlex(text, posix=True, punctuation_chars=OPERATOR_CHARACTERS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    with suppress(ValueError):
        yield from lexer
