"""Finds out whether a check's Python would import from the worktree instead of a copy."""

import json
import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from git_evidence.runner.shell import resolve
from git_evidence.runner.versions import TIMEOUT

# An editable install either adds to sys.path, or has an import hook and says so in its metadata.
PROBE = """
import sys
sys.path = [place for place in sys.path if place]
import glob, json, os, urllib.parse
places = [place for place in sys.path if not place.startswith(os.path.join(sys.prefix, "lib"))]
for folder in sys.path:
    for name in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        origin = json.load(open(name))
        if origin.get("dir_info", {}).get("editable"):
            places.append(urllib.parse.unquote(urllib.parse.urlparse(origin["url"]).path))
print(json.dumps([os.path.realpath(place) for place in places]))
"""


def python_for(program: str, cwd: str, env: Mapping[str, str]) -> str | None:
    """That of the program's virtual environment, or else the one that a script would get."""
    if (path := resolve(program, cwd, env)) and Path(path).name.startswith("python"):
        return path
    if path and (Path(path).parent.parent / "pyvenv.cfg").exists():
        return os.path.join(os.path.dirname(path), "python")
    return resolve("python3", cwd, env)


def imports_from(root: str, python: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    """The folders of `root` that this Python imports from, as paths from there."""
    try:
        answer = subprocess.run(
            [python, "-B", "-c", PROBE],
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT,
        )
        places = json.loads(answer.stdout)
    except (OSError, subprocess.SubprocessError, ValueError):
        return []
    return sorted({os.path.relpath(p, root) for p in places if Path(p).is_relative_to(root)})
