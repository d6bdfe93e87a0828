"""Rules for ignoring the files that a run leaves behind."""

import re
from collections.abc import Iterable

# A new file under one of these is best ignored by the folder's name.
TOOL_FOLDER = r"(?:^|/)(__pycache__|node_modules|\.[\w-]+_cache|\.hypothesis)/"


def ignore_rules(paths: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(map(_rule, paths)))


def literally(path: str) -> str:
    """A pattern, in the syntax of .gitignore, that matches just this path."""
    return re.sub(r"[*?[\\]", r"\\\g<0>", path)


def tool_folder(path: str) -> str | None:
    found = re.search(TOOL_FOLDER, path)
    return found[1] if found else None


def _rule(path: str) -> str:
    return f"{folder}/" if (folder := tool_folder(path)) else f"/{literally(path)}"
