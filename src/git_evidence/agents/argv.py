"""One simple command's words: its options, and the program that it ends up running."""

import re

from git_evidence.agents.command_line import DEEPEST


def parse_options(
    words: list[str], valued: str = "", anywhere: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """Options with their values, and operands. Those in `valued` take one, and may be shortened."""
    options, operands, rest, names = [], [], iter(words), valued.split()
    for word in rest:
        if word == "--":
            break
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            full = next((one for one in names if one.startswith(name)), None)
            options.append((full or name, next(rest, "") if full and not equals else value))
        elif word.startswith("-"):
            for after, letter in enumerate(word[1:], 2):
                if f"-{letter}" in names:
                    options.append((f"-{letter}", word[after:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            operands.append(word)
            if not anywhere:
                break
    return options, [*operands, *rest]


UV = "-p -w --python --with --from --project --directory --extra --group --package --env-file"
#: Words that run the rest of the line, and their options that take a value.
WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), ""),
    **dict.fromkeys(("function", "command", "exec", "nohup", "time"), ""),
    **dict.fromkeys(("uv", "uvx", "pipx", "poetry"), f"{UV} --with-editable --spec -C -P"),
    "env": "-u -C --unset --chdir",
    "nice": "-n --adjustment",
    "python": "-c -W -X",
    "sudo": "-u -g -p -C -D --user --group --chdir",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -n -s -E -I -L -P --max-args --max-procs",
}


def unwrap(words: list[str]) -> tuple[list[str], str, list[str]]:
    """The assignments, the program's name and its arguments, past keywords and wrappers."""
    assignments: list[str] = []
    for _ in range(DEEPEST):
        at = next((n for n, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
        assignments += words[:at]
        program, *words = words[at:] or [""]
        name = program.rpartition("/")[2].partition("@")[0].rstrip("0123456789.")
        if name not in WRAPPERS:
            return assignments, name, words
        words = parse_options(words, WRAPPERS[name])[1][name in ("timeout", "function") :]
        if name in ("uv", "pipx", "poetry") and words[:1] in (["run"], ["tool"]):
            words[0] = name  # more of its options may follow
    return assignments, "", []


def script_of(program: str, arguments: list[str], stdin: list[str]) -> str:
    """The line that this command has a shell run, if any."""
    if program not in ("sh", "bash", "dash", "ksh", "zsh"):
        return " ".join(arguments) if program == "eval" else ""
    options, operands = parse_options(arguments, "-o -O --rcfile")
    if ("-n", "") in options:
        return ""
    if ("-c", "") in options:
        return "".join(operands[:1])
    return "".join(stdin[-1:]) if ("-s", "") in options or not operands else ""
