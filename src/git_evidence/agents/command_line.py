"""Splits a shell command line into the simple commands that it would run. Nothing is expanded."""

import re

MAX_NESTING = 16  # anything nested deeper is ignored, which keeps the time linear
# Patterns are compiled on first use, since most lines are never parsed.
TOKEN = (
    r"(?P<blank>[ \t\r]+|\\\n|#.*)|(?P<redirect>\d*(?:<<[<-]?|&>>?|>[>|&]?|<[&>]?)(?!\())"
    r"|(?P<end>\|[|&]?|[;&)\n]|\((?!\([^()]*\)\)))"
)
#: One part of a word. Arithmetic counts as plain text, or its << would open a here-document.
PIECE = r"(?s)(?P<plain>\$?\(\([^()]*\)\)|%s)|`(?P<ticks>(?:[^`\\]+|\\.)*)`?|(?P<list>%s\()|%s"
UNQUOTED_PIECE = PIECE % (
    r"""[^ \t\r\n;&|()<>'"`$\\=]+|\$(?![('])|=(?!\()""",
    "[$<>=]",
    r"""\\(?P<escaped>.?)|'(?P<single>[^']*)'?|\$'(?P<ansi>(?:[^'\\]+|\\.)*)'?|(?P<double>")""",
)
QUOTED_PIECE = PIECE % (r'[^"`$\\]+|\$(?!\()|\\(?![$`"\\\n])', r"\$", r"\\(?P<escaped>.)")


class SimpleCommand:
    def __init__(self, *words: str) -> None:
        self.words = list(words)
        self.outputs: list[str] = []  # the files that it redirects to
        self.stdin: list[str] = []  # its standard input, if the line contains it


def parse_commands(line: str | list[str]) -> list[SimpleCommand]:
    """Return the simple commands in a line. A list is taken as one command's argument vector.

    The commands in a substitution come before the command that contains it.
    """
    if not isinstance(line, str):
        return [SimpleCommand(*line)]
    commands: list[SimpleCommand] = []
    _read_list(line, 0, commands, 0)
    return commands


def _read_list(
    text: str, offset: int, commands: list[SimpleCommand], depth: int, in_substitution: bool = False
) -> int:
    """Append the commands from `offset` on to `commands`, and return the offset after them.

    It reads to the end of the text, or past the parenthesis that closes the substitution.
    """
    if depth > MAX_NESTING:
        return len(text)
    match_token = re.compile(TOKEN).match
    command, redirect, subshells = SimpleCommand(), "", 0
    # Those whose body starts on the next line: (delimiter, strips tabs, expands, its stdin).
    here_documents: list[tuple[str, bool, bool, list[str]]] = []
    while offset < len(text) and not (in_substitution and subshells < 0):
        if not (token := match_token(text, offset)):
            start = offset
            word, offset = _read_word(text, offset, commands, depth, UNQUOTED_PIECE)
            if redirect in ("<<", "<<-"):
                expands = word == text[start:offset]  # unless the delimiter is quoted
                here_documents.append((word, redirect == "<<-", expands, command.stdin))
            elif redirect == "<<<":
                command.stdin.append(word)
            elif redirect != "<":
                (command.outputs if redirect else command.words).append(word)
            redirect = ""
            continue
        offset, end = token.end(), token["end"]
        if token["redirect"]:
            redirect = token["redirect"].lstrip("0123456789")
        if not end:
            continue
        subshells += (end == "(") - (end == ")")
        if command.words or command.outputs:
            commands.append(command)
            command = _piped_from(command) if end == "|" else SimpleCommand()
        redirect = ""
        if end == "\n":
            for delimiter, strips_tabs, expands, stdin in here_documents:
                body, offset = _read_here_document(
                    text, offset, delimiter, strips_tabs, in_substitution
                )
                stdin.append(_expand_here_document(body, commands, depth) if expands else body)
            here_documents = []
    commands.append(command)
    return offset


def _piped_from(source: SimpleCommand) -> SimpleCommand:
    """Start the command after a pipe, with its input if a plain `cat` or `echo` supplies that."""
    command = SimpleCommand()
    if source.words == ["cat"]:
        command.stdin = source.stdin  # shared, since a here-document's body comes later
    elif source.words[:1] == ["echo"]:
        command.stdin = [" ".join(source.words[1:])]
    return command


def _read_word(
    text: str, offset: int, commands: list[SimpleCommand], depth: int, pattern: str
) -> tuple[str, int]:
    """Return one word without its quotes, and the offset after it.

    The commands in its substitutions are appended to `commands`.
    """
    match_piece, parts = re.compile(pattern).match, []
    while piece := match_piece(text, offset):
        kind, offset = piece.lastgroup or "", piece.end()
        part = piece[kind]
        if kind == "double":
            part, offset = _read_word(text, offset, commands, depth, QUOTED_PIECE)
            offset = min(offset + 1, len(text))
        elif kind == "list":
            inner = [] if part == "=(" else commands  # the items of an array are not commands
            offset = _read_list(text, offset, inner, depth + 1, in_substitution=True)
            # Keep a short substitution, since it may name a folder: $(git rev-parse --git-dir).
            part = text[piece.start() : offset] if offset - piece.start() < 48 else f"{part})"
        elif kind == "ticks":
            _read_list(re.sub(r"\\([$`\\])", r"\1", part), 0, commands, depth + 1)
            part = "$()"
        elif kind == "ansi":
            part = re.sub(r"""\\([n'"\\])""", lambda escape: escape[1].replace("n", "\n"), part)
        elif piece[0] == "\\\n":
            part = ""
        parts.append(part)
    return "".join(parts), offset


def _read_here_document(
    text: str, start: int, delimiter: str, strips_tabs: bool, in_substitution: bool
) -> tuple[str, int]:
    """Return the body of a here-document, and the offset after its delimiter."""
    for line in re.compile(r"(\t*)(.*)\n?" if strips_tabs else r"()(.*)\n?").finditer(text, start):
        if line[2].removesuffix("\r") == delimiter:
            return text[start : line.start()], line.end()
        # In a substitution, bash also ends it at "EOF)".
        if in_substitution and line[2].startswith(f"{delimiter})"):
            return text[start : line.start()], line.end(1) + len(delimiter)
    return text[start:], len(text)


def _expand_here_document(body: str, commands: list[SimpleCommand], depth: int) -> str:
    """Read a here-document's body as if it were in double quotes, which do not end it."""
    parts, offset = [], -1
    while offset < len(body):
        part, offset = _read_word(body, offset + 1, commands, depth, QUOTED_PIECE)
        parts.append(part)
    return '"'.join(parts)
