"""Tells from a run's exit code and output whether it ended because a command was not found.

Such a run is `unfinished`, and does not count against an earlier pass. So any doubt is resolved
in favour of a failure.
"""

import os
import re

SEARCHED_BYTES = 1 << 16  # at the end of each stream
NOT_FOUND_STATUS = 127

# Each has the command's name in its group. A message that starts with a script's own name is left
# out, since that script is part of what is tested.
NOT_FOUND_MESSAGES = (
    r"(?:\S*/)?(?:ba|da|k)?sh: (?:(?:line )?\d+: )?(?:exec: )?(.+?): "
    r"(?:(?:command )?not found|No such file or directory)",
    r"(?:zsh:\d+: )?command not found: (.+)",  # without a prefix, it is Yarn 2 or later
    r"(?:\S*/)?(?:g?make(?:\[\d+\])?|env|timeout): (?:failed to run command )?[\u2018']?(.+?)"
    r"[\u2019']?: (?:No such file or directory|Command not found)",
)
# What npm, Yarn and make add after a command has failed.
CLOSING_LINE = r"npm (?:error|ERR!|warn|WARN|notice)|error Command failed|g?make(?:\[\d+\])?: "
# The status of one command. Make gives 2 for a make that it started, which has reported its own.
NPM_STATUS = r"(?m)^npm (?:error|ERR!) code (\d+)$"
MAKE_STATUS = r"(?m)^g?make(?:\[(\d+)\])?: \*\*\* \[.*\] Error (\d+)$"
# pnpm exits with 1 in place of 127, and `pnpm test` never tells the script's own status.
PNPM_FAILURE = r"ELIFECYCLE\W+(?:Test|Command) failed\.|(?m:^spawn ENOENT$)"
ECHOED_SCRIPT = r"(?m)^[>$] (.+)"  # a package manager prints a script before it runs it
COLOUR = r"\x1b\[[0-9;]*m"


def missing_command(
    command: str, exit_code: int | None, end_of_stdout: bytes, end_of_stderr: bytes
) -> str | None:
    """Return the program that `command` could not find, if nothing else went wrong.

    That program may be named in a script of npm, Yarn or pnpm, or in a recipe of make.
    """
    if not exit_code:
        return None
    stdout, stderr = (re.sub(COLOUR, "", os.fsdecode(s)) for s in (end_of_stdout, end_of_stderr))
    if not (name := _last_complaint(stderr)):
        return None
    everything, word = f"{command}\n{stdout}\n{stderr}", rf"(?<![\w.-]){re.escape(name)}(?![\w.-])"
    is_fallback = re.search(rf"(?m)^(?>.*?\|\|).*{word}", everything)  # as in `jest || notify`
    if is_fallback or set(re.findall(NPM_STATUS, stderr)) - {str(NOT_FOUND_STATUS)}:
        return None
    if recipes := re.findall(MAKE_STATUS, stderr):
        return name if exit_code == 2 and _only_lacked_commands(recipes) else None
    scripts = [s for s in [command, *re.findall(ECHOED_SCRIPT, everything)] if re.search(word, s)]
    if exit_code == NOT_FOUND_STATUS:
        # If no script names it, a test may have looked for it, unless there is no sign of a test.
        is_all_that_was_said = len(f"{stdout}\n{stderr}".strip().splitlines()) == 1
        return name if scripts or is_all_that_was_said else None
    stops_there = bool(scripts) and not re.search(r"[;|&]", scripts[-1].replace("&&", ""))
    return name if stops_there and re.search(PNPM_FAILURE, stdout) else None


def _last_complaint(stderr: str) -> str | None:
    """Return the name in a "not found" message that only closing lines follow."""
    for line in filter(None, map(str.strip, reversed(stderr.splitlines()))):
        for pattern in NOT_FOUND_MESSAGES:
            if match := re.fullmatch(pattern, line):
                return match[1]
        if not re.match(CLOSING_LINE, line):
            break
    return None


def _only_lacked_commands(recipes: list[tuple[str, str]]) -> bool:
    """Return whether each failed recipe, given by its make's level and its status, lacked one."""
    previous_level = 0
    for level, status in ((int(level or 0), int(status)) for level, status in recipes):
        is_from_inner_make = status == 2 and level < previous_level
        if status != NOT_FOUND_STATUS and not is_from_inner_make:
            return False
        previous_level = level
    return True
