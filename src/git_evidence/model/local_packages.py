"""The dependencies in a project's own folders that a package manager copies as it installs them.

These managers do not look at such a folder again, so a kept installation would hold its old code.
"""

import posixpath
import re
from collections.abc import Iterable

#: By the name of a lock file: an expression that finds each such folder in it.
COPIED_FOLDER_PATTERNS = {
    "uv.lock": r'\nsource = \{ directory = "(.+)"',
    "poetry.lock": r'develop = false\n(?:(?!\[\[package).*\n)*?type = "directory"\nurl = "(.+)"',
    "yarn.lock": r'(?m)^"?@?[^@\s]+@(?:file:|(?=\.\.?/))([^",:#]+)',  # lib@file:lib or lib@./lib
}


def copied_paths(lock_path: str, lock_text: str) -> list[str]:
    """Return the paths, from the root, of what this lock file has its manager copy."""
    folder, name = posixpath.split(lock_path)
    found = re.findall(COPIED_FOLDER_PATTERNS[name], lock_text.replace("\r\n", "\n"))
    return [posixpath.normpath(posixpath.join(folder, path)) for path in found]


def changes_copied(copied: Iterable[str], paths: Iterable[str]) -> bool:
    """Return whether any of the files is, or lies in, one of the copied paths. "." is the root."""
    prefixes = tuple("" if path == "." else f"{path}/" for path in copied)
    return any(f"{path}/".startswith(prefixes) for path in paths)
