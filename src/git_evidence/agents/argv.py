"""Parses the words of one simple command: its options, and the program that it finally runs."""

import re

from git_evidence.agents.command_line import MAX_NESTING


def parse_options(
    words: list[str], value_options: str = "", interspersed: bool = False
) -> tuple[list[tuple[str, str]], list[str]]:
    """Split words into (option, value) pairs and operands.

    `value_options` lists the options that take a value, separated by spaces. Long ones may be
    abbreviated. Options end at the first operand, unless `interspersed` is true.
    """
    options, operands, rest, takes_value = [], [], iter(words), value_options.split()
    for word in rest:
        if word == "--":
            break
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            full_name = next((known for known in takes_value if known.startswith(name)), None)
            if full_name and not equals:
                value = next(rest, "")
            options.append((full_name or name, value))
        elif word.startswith("-"):
            for after, letter in enumerate(word[1:], 2):
                if f"-{letter}" in takes_value:
                    options.append((f"-{letter}", word[after:] or next(rest, "")))
                    break
                options.append((f"-{letter}", ""))
        else:
            operands.append(word)
            if not interspersed:
                break
    return options, [*operands, *rest]


PYTHON_TOOL_OPTIONS = (
    "-p -w --python --with --from --project --directory --extra --group --package --env-file"
    " --with-editable --spec -C -P"
)
#: Keywords and programs that run the rest of the line, each with its options that take a value.
WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "while", "until", "do"), ""),
    **dict.fromkeys(("function", "command", "exec", "nohup", "time"), ""),
    **dict.fromkeys(("uv", "uvx", "pipx", "poetry"), PYTHON_TOOL_OPTIONS),
    "env": "-u -C --unset --chdir",
    "nice": "-n --adjustment",
    "python": "-c -W -X",
    "sudo": "-u -g -p -C -D --user --group --chdir",
    "timeout": "-k -s --kill-after --signal",
    "xargs": "-a -d -n -s -E -I -L -P --max-args --max-procs",
}


def unwrap(words: list[str]) -> tuple[list[str], str, list[str]]:
    """Return the variable assignments, the program's name and its arguments, skipping wrappers.

    For `A=1 sudo /usr/bin/git push`, that is `(["A=1"], "git", ["push"])`.
    """
    assignments: list[str] = []
    for _ in range(MAX_NESTING):
        others = (index for index, word in enumerate(words) if not re.match(r"\w+=", word))
        start = next(others, len(words))
        assignments += words[:start]
        program, *words = words[start:] or [""]
        name = program.rpartition("/")[2].partition("@")[0].rstrip("0123456789.")
        if name not in WRAPPERS:
            return assignments, name, words
        _, words = parse_options(words, WRAPPERS[name])
        if name in ("timeout", "function"):
            words = words[1:]  # skip the duration, or the function's name
        if name in ("uv", "pipx", "poetry") and words[:1] in (["run"], ["tool"]):
            words[0] = name  # more of its options may follow
    return assignments, "", []


def shell_script_of(program: str, arguments: list[str], stdin: list[str]) -> str:
    """Return the script that this command passes to a shell or to `eval`, if any."""
    if program not in ("sh", "bash", "dash", "ksh", "zsh"):
        return " ".join(arguments) if program == "eval" else ""
    options, operands = parse_options(arguments, "-o -O --rcfile")
    if ("-n", "") in options:
        return ""
    if ("-c", "") in options:
        return "".join(operands[:1])
    return "".join(stdin[-1:]) if ("-s", "") in options or not operands else ""
