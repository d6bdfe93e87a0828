"""Finds out whether a check's Python would import from the worktree instead of a copy."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from git_evidence.runner.shell import resolve
from git_evidence.runner.versions import ask

WORD = re.compile(r""""[^"]*"|'[^']*'|[^\s"'=;&|]+""")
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


def pythons_for(run: str | Sequence[str], cwd: str, env: Mapping[str, str]) -> set[str]:
    """Those of the virtual environments that a command names, or else the one on PATH."""
    words = [w.strip("\"'") for w in WORD.findall(run)] or [run] if isinstance(run, str) else run
    paths = [resolve(words[0], cwd, env), *(os.path.join(cwd, w) for w in words if "/" in w)]
    folders = {os.path.dirname(path) for path in paths if path}
    named = {f"{folder}/python" for folder in folders if os.path.exists(f"{folder}/../pyvenv.cfg")}
    is_python = os.path.basename(paths[0] or "").startswith("python")
    return named or set(filter(None, [paths[0] if is_python else resolve("python3", cwd, env)]))


def imports_from(roots: Sequence[str], python: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    """The folders of these worktrees that this Python imports from, each from its own root."""
    try:
        places = json.loads(ask([python, "-c", PROBE], cwd, env))
    except ValueError:
        return []
    above = {p: [root for root in roots if Path(p).is_relative_to(root)] for p in places}
    return sorted({os.path.relpath(p, max(own, key=len)) for p, own in above.items() if own})
