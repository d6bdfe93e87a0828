"""From a shell command line to the simple commands that it would run. Nothing is expanded."""

import re

DEEPEST = 16  # what is nested deeper goes unread, which keeps the time linear
# Patterns are compiled on first use, since most lines are never parsed.
TOKEN = (
    r"(?P<blank>[ \t\r]+|\\\n|#.*)|(?P<redirect>\d*(?:<<[<-]?|&>>?|>[>|&]?|<[&>]?)(?!\())"
    r"|(?P<end>\|[|&]?|[;&)\n]|\((?!\([^()]*\)\)))"
)
#: Arithmetic is plain text, or its << would open a here-document.
PIECE = r"(?s)(?P<plain>\$?\(\([^()]*\)\)|%s)|`(?P<ticks>(?:[^`\\]+|\\.)*)`?|(?P<list>%s\()|%s"
BARE = PIECE % (
    r"""[^ \t\r\n;&|()<>'"`$\\=]+|\$(?![('])|=(?!\()""",
    "[$<>=]",
    r"""\\(?P<escaped>.?)|'(?P<single>[^']*)'?|\$'(?P<ansi>(?:[^'\\]+|\\.)*)'?|(?P<double>")""",
)
QUOTED = PIECE % (r'[^"`$\\]+|\$(?!\()|\\(?![$`"\\\n])', r"\$", r"\\(?P<escaped>.)")


class Command:
    def __init__(self, *words: str) -> None:
        self.words = list(words)
        self.outputs: list[str] = []  # the files that it redirects to
        self.input: list[str] = []  # its standard input, where the line spells that out


def parse_commands(line: str | list[str]) -> list[Command]:
    """Those of a substitution come before the command that holds it."""
    if not isinstance(line, str):
        return [Command(*line)]
    found: list[Command] = []
    _read_list(line, 0, found, 0)
    return found


def _read_list(text: str, at: int, found: list[Command], depth: int, inner: bool = False) -> int:
    """Reads to the end, or past the parenthesis that closes an `inner` list."""
    if depth > DEEPEST:
        return len(text)
    token_at = re.compile(TOKEN).match
    command, redirect, subshells = Command(), "", 0
    documents: list[tuple[str, bool, bool, list[str]]] = []
    while at < len(text) and not (inner and subshells < 0):
        if not (token := token_at(text, at)):
            start = at
            word, at = _read_word(text, at, found, depth, BARE)
            if redirect in ("<<", "<<-"):
                documents.append((word, redirect == "<<-", word == text[start:at], command.input))
            elif redirect == "<<<":
                command.input.append(word)
            elif redirect != "<":
                (command.outputs if redirect else command.words).append(word)
            redirect = ""
            continue
        at, end = token.end(), token["end"]
        if token["redirect"]:
            redirect = token["redirect"].lstrip("0123456789")
        if not end:
            continue
        subshells += (end == "(") - (end == ")")
        if command.words or command.outputs:
            found.append(command)
            command = _piped_from(command) if end == "|" else Command()
        redirect = ""
        if end == "\n":
            for delimiter, indented, expands, reader in documents:
                body, at = _read_document(text, at, delimiter, indented, inner)
                reader.append(_expanded(body, found, depth) if expands else body)
            documents = []
    found.append(command)
    return at


def _piped_from(source: Command) -> Command:
    command = Command()
    if source.words == ["cat"]:
        command.input = source.input  # shared, since a here-document's body comes later
    elif source.words[:1] == ["echo"]:
        command.input = [" ".join(source.words[1:])]
    return command


def _read_word(text: str, at: int, found: list[Command], depth: int, how: str) -> tuple[str, int]:
    piece_at, parts = re.compile(how).match, []
    while piece := piece_at(text, at):
        kind, at = piece.lastgroup or "", piece.end()
        part = piece[kind]
        if kind == "double":
            part, at = _read_word(text, at, found, depth, QUOTED)
            at = min(at + 1, len(text))
        elif kind == "list":
            at = _read_list(text, at, [] if part == "=(" else found, depth + 1, inner=True)
            # A short one stays, since it may stand for a folder: $(git rev-parse --git-dir).
            part = text[piece.start() : at] if at - piece.start() < 48 else f"{part})"
        elif kind == "ticks":
            _read_list(re.sub(r"\\([$`\\])", r"\1", part), 0, found, depth + 1)
            part = "$()"
        elif kind == "ansi":
            part = re.sub(r"""\\([n'"\\])""", lambda escape: escape[1].replace("n", "\n"), part)
        elif piece[0] == "\\\n":
            part = ""
        parts.append(part)
    return "".join(parts), at


def _read_document(text: str, start: int, mark: str, tabs: bool, inner: bool) -> tuple[str, int]:
    for found in re.compile(r"(\t*)(.*)\n?" if tabs else r"()(.*)\n?").finditer(text, start):
        if found[2].removesuffix("\r") == mark:
            return text[start : found.start()], found.end()
        if inner and found[2].startswith(f"{mark})"):  # bash takes this for the end too
            return text[start : found.start()], found.end(1) + len(mark)
    return text[start:], len(text)


def _expanded(body: str, found: list[Command], depth: int) -> str:
    """A here-document reads as if in double quotes, but that these do not end it."""
    parts, at = [], -1
    while at < len(body):
        part, at = _read_word(body, at + 1, found, depth, QUOTED)
        parts.append(part)
    return '"'.join(parts)
