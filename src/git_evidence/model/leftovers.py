"""Rules for ignoring the files that a run leaves behind."""

import re
from collections.abc import Iterable

# A new file under one of these is best ignored by the folder's name.
TOOL_FOLDER = re.compile(r"(?:^|/)(__pycache__|node_modules|\.[\w-]+_cache|\.hypothesis)/")


def ignore_rules(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_rule, paths)))


def literally(path: str) -> str:
    """A pattern, in the syntax of .gitignore, that matches just this path."""
    return re.sub(r"[*?[\\]", r"\\\g<0>", path)


def _rule(path: str) -> str:
    folder = TOOL_FOLDER.search(path)
    return f"{folder[1]}/" if folder else f"/{literally(path)}"
