"""A project's files as the rules see them, and lenient readers for their manifests."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

#: The files in which a project says how it runs its own tools.
AUTOMATION_FILE = re.compile(
    r"\.(?:github|gitea|forgejo)/workflows/[^/]+|\.circleci/config\.yml|\.gitlab-ci\.yml"
    r"|\.travis\.yml|\.pre-commit-config\.yaml|\.?lefthook\.yml|(?:GNUm|[Mm])akefile|[Jj]ustfile"
    r"|Taskfile\.ya?ml|tox\.ini|noxfile\.py"
)
JSON_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*+|/\*.*?\*/', re.S)


class Project:
    """The files below one folder, with paths from that folder.

    `in_place` is set if the checks are to run in the worktree, with the user's own environment.
    """

    def __init__(
        self,
        files: Iterable[str],
        read: Callable[[str], str],
        can_run: Callable[[str], bool],
        in_place: bool = False,
    ) -> None:
        self.files = frozenset(files)
        self.can_run = can_run  # takes a program's name, or its path from this folder
        self.in_place = in_place
        #: The files that could not be parsed, by their paths from the outermost project.
        self.malformed: set[str] = set()
        self._folder = ""  # from the outermost project, with a final slash
        self._read = read

    def within(self, folder: str) -> "Project":
        """Return the project in a subfolder. It shares this project's automation."""
        if folder == ".":
            return self
        prefix = f"{folder}/"
        inner = Project(
            (path.removeprefix(prefix) for path in self.files if path.startswith(prefix)),
            lambda path: self._read(prefix + path),
            lambda program: self.can_run(prefix + program if "/" in program else program),
            self.in_place,
        )
        inner.malformed, inner._folder = self.malformed, self._folder + prefix
        inner.automation += "\n" + self.automation
        return inner

    def has(self, *paths: str) -> bool:
        return not self.files.isdisjoint(paths)

    def holds(self, path: str) -> bool:
        """Return whether the path is a file of the project, or a folder with one."""
        path = posixpath.normpath(path)
        return path in self.files or any(file.startswith(f"{path}/") for file in self.files)

    def matching(self, pattern: str) -> list[str]:
        """Return the paths that match the whole regular expression, in order."""
        return sorted(filter(re.compile(pattern).fullmatch, self.files))

    def folders_with(self, *names: str) -> list[str]:
        """Return the folders that have a file of one of these names. The top one is "."."""
        parts = (path.rpartition("/") for path in self.files)
        return sorted({folder or "." for folder, _, name in parts if name in names})

    def text(self, *paths: str) -> str:
        """Return the text of those of the files that exist."""
        return "\n".join(self._read(path) for path in paths if path in self.files)

    def toml(self, path: str) -> dict[str, Any]:
        return self._parse(path, tomllib.loads)

    def json(self, path: str) -> dict[str, Any]:
        """Return a JSON object, which may have comments. Anything else reads as empty."""
        return self._parse(path, lambda text: json.loads(JSON_STRING_OR_COMMENT.sub(r"\1", text)))

    def _parse(self, path: str, parse: Callable[[str], object]) -> dict[str, Any]:
        try:
            return table(parse(self.text(path))) if self.has(path) else {}
        except (ValueError, RecursionError):
            self.malformed.add(self._folder + path)
            return {}

    @cached_property
    def automation(self) -> str:
        """The project's CI workflows, hook settings and task files, without their comments."""
        text = self.text(*self.matching(AUTOMATION_FILE.pattern))
        return re.sub(r"(?m)(?:^|[ \t])#.*", "", text)

    def automates(self, pattern: str) -> bool:
        """Return whether the project's automation has words that match the regular expression."""
        return bool(re.search(rf"(?<![\w-])(?:{pattern})(?![\w-])", self.automation))

    def paths_given_to(self, command: str) -> list[str]:
        """Return the paths that the automation passes to a command: `src` for `mypy -v src`."""
        for arguments in re.findall(rf"(?<![\w-]){command} ([^\n;&|]*)", self.automation):
            words = re.sub(r"--?(?:c|config|[\w-]*(?:file|exclude|skip)) \S+", "", arguments)
            if paths := [word for word in words.split() if word == "." or self.holds(word)]:
                return paths
        return []


def lookup(document: object, *keys: str) -> object:
    """Return the value at a path of keys, or None if the document has another shape."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def table(document: object, *keys: str) -> dict[str, Any]:
    value = lookup(document, *keys)
    return value if isinstance(value, dict) else {}


def strings(document: object, *keys: str) -> list[str]:
    """Return the string at a path of keys, or the strings of the list there."""
    value = lookup(document, *keys)
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]
