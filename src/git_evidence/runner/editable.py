"""Finds out whether a check's Python would import from the worktree instead of a copy."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from git_evidence.runner.shell import find_program
from git_evidence.runner.versions import query_tool

SHELL_WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s"'=;&|]+""")
# Prints the folders outside its own library that a Python imports from. An editable install
# either adds to sys.path, or has an import hook and says so in its metadata.
IMPORT_PATH_SCRIPT = """
import sys
sys.path = [path for path in sys.path if path]
import glob, json, os, urllib.parse
paths = [path for path in sys.path if not path.startswith(os.path.join(sys.prefix, "lib"))]
for folder in sys.path:
    for name in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        origin = json.load(open(name))
        if origin.get("dir_info", {}).get("editable"):
            paths.append(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
print(json.dumps([os.path.realpath(path) for path in paths]))
"""


def pythons_used_by(run: str | Sequence[str], cwd: str, env: Mapping[str, str]) -> set[str]:
    """Return the Python interpreters that a check's command is likely to use.

    These are the interpreters of the virtual environments that the command names. Failing that,
    it is the command's program if that is a Python, or else the `python3` on PATH.
    """
    words = _split_words(run) if isinstance(run, str) else run
    program = find_program(words[0], cwd, env)
    paths = [program, *(os.path.join(cwd, word) for word in words if "/" in word)]
    folders = {os.path.dirname(path) for path in paths if path}
    if venv_bins := [folder for folder in folders if os.path.exists(f"{folder}/../pyvenv.cfg")]:
        return {f"{folder}/python" for folder in venv_bins}
    is_python = os.path.basename(program or "").startswith("python")
    python = program if is_python else find_program("python3", cwd, env)
    return {python} if python else set()


def _split_words(shell_line: str) -> list[str]:
    return [word.strip("\"'") for word in SHELL_WORD.findall(shell_line)] or [shell_line]


def imported_worktree_folders(
    roots: Sequence[str], python: str, cwd: str, env: Mapping[str, str]
) -> list[str]:
    """Return the folders within the worktrees at `roots` that this Python imports from.

    Each is relative to the innermost root that holds it.
    """
    try:
        folders = json.loads(query_tool([python, "-c", IMPORT_PATH_SCRIPT], cwd, env))
    except ValueError:
        return []
    relative_paths = set()
    for folder in folders:
        if enclosing := [root for root in roots if Path(folder).is_relative_to(root)]:
            relative_paths.add(os.path.relpath(folder, max(enclosing, key=len)))
    return sorted(relative_paths)
