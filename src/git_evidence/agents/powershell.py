"""Splits a PowerShell line into the commands that it would run, in a POSIX shell's terms.

`Remove-Item .git\\hooks\\pre-push` becomes `rm .git/hooks/pre-push`, and `$env:A = 'b'` becomes
`export A=b`, so that one set of rules serves both shells. Nothing is expanded.
"""

import re

from git_evidence.agents.command_line import MAX_NESTING, SimpleCommand

# Patterns are compiled on first use, since most lines are never parsed.
TOKEN = (
    r"(?P<blank>[^\S\n]+|`\r?\n|,|<#(?s:.*?)(?:#>|\Z)|#.*|[\d*]?>&\d)|(?P<redirect>[\d*]?>>?)"
    r"|(?P<end>[;\n{})]|&&|\|\|?|&)|(?P<assign>(?:\$[\w:]+|\$\{[^}\n]*\})[ \t]*\+?=)"
    r"|--%(?P<verbatim>[^\n|]*)"
)
PIECE = (
    r"(?s)@'[ \t]*\r?\n(?P<here>.*?)(?:\n'@|\Z)|@\"[ \t]*\r?\n(?P<here_double>.*?)(?:\n\"@|\Z)"
    r"|'(?P<single>(?:[^']+|'')*)'?|(?P<double>\")|(?P<list>[$@]?\()|`(?P<escaped>[^\r\n])"
    r"|(?P<plain>\$\{[^}\n]*\}|[^\s;&|(){},'\"`$@]+|[$@]|`(?![\r\n]))"
)
QUOTED_PIECE = r'(?s)(?P<plain>[^"`$]+|\$(?!\())|(?P<list>\$\()|`(?P<escaped>.?)|"(?P<quote>")'
#: The POSIX programs that do to a file what these cmdlets and their aliases do.
EQUIVALENTS = {
    "rm": "remove-item ri del erase rd rmdir",
    "mv": "move-item mi move",
    "cp": "copy-item cpi copy",
    "tee": "set-content add-content clear-content out-file tee-object new-item ac clc ni",
}
SWITCHES = ("recurse", "force", "verbose", "append", "nonewline", "passthru", "wait", "nonewwindow")


def parse_commands(line: str) -> list[SimpleCommand]:
    """Return the commands in a line. Those in parentheses come before the one around them."""
    commands: list[SimpleCommand] = []
    _read_list(line, 0, commands, 0)
    return commands


def script_of(program: str, arguments: list[str], stdin: list[str]) -> str:
    """Return the script that this command passes to PowerShell, if any."""
    if program in ("invoke-expression", "iex"):
        return " ".join([word for word in arguments if word.lower() != "-command"] or stdin)
    for index, word in enumerate(arguments if program in ("pwsh", "powershell") else ()):
        if len(word) > 1 and "-command".startswith(word.lower()):
            return " ".join(arguments[index + 1 :])
    return ""


def _read_list(text: str, offset: int, commands: list[SimpleCommand], depth: int) -> int:
    """Append the commands up to the end or the closing parenthesis, and return the next offset."""
    if depth > MAX_NESTING:
        return len(text)
    match_token = re.compile(TOKEN).match
    command, variable = SimpleCommand(), ""
    is_value = is_called = redirects = False
    while True:
        token = match_token(text, offset)
        if offset < len(text) and not token:
            if not command.words:  # a statement that starts with a string is only a value
                is_value = not is_called and text[offset] in "'\"@$("
            word, offset = _read_word(text, offset, commands, depth, PIECE)
            (command.outputs if redirects else command.words).append(word)
            redirects, is_called = False, command.words == ["."]
            command.words = command.words[is_called:]
            continue
        kind, offset = (token.lastgroup, token.end()) if token else ("end", offset)
        part = token[kind or 0] if token else ")"
        if kind == "redirect":
            redirects = True
        elif kind == "verbatim":
            command.words += part.split()
        elif kind == "assign" and command.words:
            command.words.append(part)
        elif kind == "assign":
            variable = part.strip("${}+= \t")
        elif kind == "end":
            value = " ".join(command.words) if is_value else None
            if variable.lower().startswith("env:"):
                command.words = ["export", f"{variable[4:].upper()}={value or ''}"]
            else:
                command.words = [] if is_value else _as_posix(command.words)
            command.outputs = [_as_path(path) for path in command.outputs]
            commands.append(command)
            if part == ")":
                return offset
            command, variable, is_called = SimpleCommand(), "", part == "&"
            command.stdin = [value] if value and part == "|" else []
            is_value = redirects = False


def _read_word(
    text: str, offset: int, commands: list[SimpleCommand], depth: int, pattern: str
) -> tuple[str, int]:
    """Return one word without its quotes, and the offset after it."""
    match_piece, parts, start = re.compile(pattern).match, [], offset
    while piece := match_piece(text, offset):
        kind, offset = piece.lastgroup or "", piece.end()
        part = piece[kind]
        if kind == "double":
            part, offset = _read_word(text, offset, commands, depth, QUOTED_PIECE)
            offset = min(offset + 1, len(text))
        elif kind == "here_double":
            _read_word(part.replace('"', " "), 0, commands, depth + 1, QUOTED_PIECE)
        elif kind == "list":
            offset = _read_list(text, offset, commands, depth + 1)
            # Keep a short one, since it may name a folder: $(git rev-parse --git-dir).
            part = text[piece.start() : offset] if offset - piece.start() < 48 else "$()"
        parts.append(part.replace("''", "'") if kind == "single" else part)
    return "".join(parts), offset if pattern == QUOTED_PIECE else max(offset, start + 1)


def _as_posix(words: list[str]) -> list[str]:
    """Return the words of the POSIX command that does the same to the gate."""
    if not words:
        return []
    program = _as_path(words[0]).rpartition("/")[2].removesuffix(".exe")
    posix = next((name for name, its in EQUIVALENTS.items() if program in (name, *its.split())), "")
    if not (posix or program in ("rename-item", "ren", "rni", "start-process", "start", "saps")):
        return [program, *words[1:]]
    named, operands = _parameters(words[1:])
    if "whatif" in named:
        return []
    if program in ("start-process", "start", "saps"):
        line = [*named.get("filepath", ()), *operands, *named.get("argumentlist", ())]
        return [*_as_posix(line[:1]), *" ".join(line[1:]).split()]
    paths = [*named.get("path", ()), *named.get("literalpath", ()), *named.get("filepath", ())]
    paths += [*operands, *named.get("destination", ())]
    if posix in ("tee", ""):  # what follows the path is the content, or the new name
        posix, paths = posix or "rm", paths[:1]
    return [posix, *map(_as_path, paths)]


def _parameters(words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Split a cmdlet's arguments into the values of named parameters, and the other operands."""
    named: dict[str, list[str]] = {}
    operands: list[str] = []
    known = ("path", "literalpath", "filepath", "destination", "argumentlist", "whatif", *SWITCHES)
    current = ""
    for word in words:
        typed, colon, value = word[1:].partition(":")
        name = next((name for name in known if name.startswith(typed.lower())), "")
        if re.match(r"-[A-Za-z]", word) and (name or current != "argumentlist"):
            current = name or ("" if typed.islower() and len(typed) < 3 else typed.lower())
            named[current] = [value] if colon else []
            current = "" if colon or current in ("whatif", *SWITCHES) else current
        elif current:
            named[current].append(word)
            current = current if current == "argumentlist" else ""
        else:
            operands.append(word)
    return named, operands


def _as_path(word: str) -> str:
    return word.replace("\\", "/").lower()
