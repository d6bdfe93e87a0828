"""The dependencies in a project's own folders that a package manager copies as it installs them.

These managers do not look at such a folder again, so a kept installation would hold its old code.
"""

import posixpath
import re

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
