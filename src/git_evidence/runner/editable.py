"""Finds the code that a check's environment links to, as an editable install does."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from string import Template
from urllib.parse import unquote, urlparse

from git_evidence.model.phrases import format_command
from git_evidence.runner.packages import (
    node_package_folders,
    python_path,
    site_folders,
)
from git_evidence.runner.started_programs import started_programs
from git_evidence.runner.toolchain import Toolchain
from git_evidence.runner.versions import query_tool

# Programs that import no Python from the environment, or make an environment of their own.
NO_PYTHON = re.compile(
    r"node|npm|npx|pnpm|yarn|bun|deno|jest|vitest|eslint|prettier|tsc|uv|uvx|tox|nox|hatch"
)
# Programs that load no package from node_modules.
NO_NODE = re.compile(r"python[\d.]*|pytest|mypy|uv|uvx|poetry|pdm|tox|nox|hatch")
# Programs that do neither.
NO_IMPORTS = re.compile(
    r"cargo|go|gotestsum|mvnw?|gradlew?|dotnet|ruff|shellcheck|git"
    r"|\[|:|cat|chmod|cmp|cp|diff|echo|exit|false|grep|mkdir|printf|rm|sleep|test|touch|true"
)
PYTHON_CALL = re.compile(r"""\bpython[\d.]*["']? +((?:-[A-Za-z]+ +)*?)(-[mc]\b|[^\s"']+\.py\b)""")
INLINE_PYTHON_PATH = re.compile(r"""\bPYTHONPATH=("[^"]*"|'[^']*'|[^\s;]*)""")
MODULE_PLACES = ("*", "src/*", "lib/*", "python/*")  # in a project that has an import hook
# Prints where each module in its arguments would come from, without importing it. The first
# argument is the folder that Python puts before all others, if there is one.
FIND_MODULES_SCRIPT = """
import sys
del sys.path[:sys.path[:1] == [""]]
import importlib.util, json
sys.path[:0] = filter(None, sys.argv[1:2])
specs = filter(None, map(importlib.util.find_spec, set(sys.argv[2:]) - set(sys.modules)))
print(json.dumps([[*(spec.submodule_search_locations or ()), spec.origin][0] for spec in specs]))
"""


def may_import_python(run: str | Sequence[str]) -> bool:
    return bool(_programs_other_than(NO_PYTHON, run))


def may_import_node(run: str | Sequence[str]) -> bool:
    return bool(_programs_other_than(NO_NODE, run))


def linked_python_folders(python: str, tools: Toolchain) -> list[str]:
    """Return the folders that PYTHONPATH and editable installs add to a Python's own.

    An editable install has a path file, or else an import hook and a note in its metadata.
    """
    folders = python_path(tools.cwd, tools.env)
    for site in map(Path, site_folders(python, tools.versions)):
        folders += [folder for file in site.glob("*.pth") for folder in _path_file_entries(file)]
        folders += filter(None, map(_editable_project, site.glob("*.dist-info/direct_url.json")))
    return list(dict.fromkeys(map(os.path.realpath, folders)))


def module_paths(
    python: str, folders: Sequence[str], run: str | Sequence[str], cwd: str, env: Mapping[str, str]
) -> list[str]:
    """Return where the command's Python would find each module that these folders offer.

    That may be another folder, which comes earlier on its path.
    """
    line = format_command(run)
    if inline := INLINE_PYTHON_PATH.search(line):
        variables = {"PYTHONPATH": "", **env, "PWD": cwd}
        env = {**env, "PYTHONPATH": Template(inline[1].strip("\"'")).safe_substitute(variables)}
    calls = PYTHON_CALL.findall(line)
    options = "".join(options for options, _ in calls)
    if {"E", "I"} & set(options):
        env = {**env, "PYTHONPATH": ""}
    first_folders = {os.path.join(cwd, os.path.dirname(script)) for _, script in calls}
    only_python = len(calls) == len(_programs_other_than(NO_PYTHON, run))
    is_safe_path = {"I", "P"} & set(options) or env.get("PYTHONSAFEPATH")
    has_first = only_python and len(first_folders) == 1 and not is_safe_path
    names = {name for folder in folders for name in _module_names(folder)}
    probe = [python, "-c", FIND_MODULES_SCRIPT, first_folders.pop() if has_first else "", *names]
    try:
        origins = json.loads(query_tool(probe, cwd, env))
    except ValueError:
        return list(folders)  # Python did not answer, so any of them may be used
    return [os.path.realpath(os.path.join(cwd, path)) for path in origins if "/" in (path or "")]


def linked_node_packages(cwd: str) -> list[str]:
    """Return the folders outside node_modules from which Node would load a package."""
    by_name: dict[Path, str] = {}
    for folder in (Path(cwd), *Path(cwd).parents):
        for package in node_package_folders(str(node_modules := folder / "node_modules")):
            by_name.setdefault(package.relative_to(node_modules), os.path.realpath(package))
    return [path for path in by_name.values() if "node_modules" not in path.split("/")]


def _programs_other_than(known: re.Pattern[str], run: str | Sequence[str]) -> list[str]:
    names = [os.path.basename(program.name) for program in started_programs(run)]
    return [name for name in names if not (known.fullmatch(name) or NO_IMPORTS.fullmatch(name))]


def _path_file_entries(file: Path) -> Iterator[str]:
    with suppress(OSError):
        for line in os.fsdecode(file.read_bytes()).splitlines():
            if line.strip() and os.path.isdir(folder := file.parent / line.rstrip()):
                yield str(folder)


def _editable_project(direct_url: Path) -> str | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        origin = json.loads(direct_url.read_bytes())
        if origin["dir_info"]["editable"]:
            return unquote(urlparse(origin["url"]).path)
    return None


def _module_names(folder: str) -> set[str]:
    """Return the names that may be imported from a project's folder, whatever its layout."""
    paths = (path for pattern in MODULE_PLACES for path in Path(folder).glob(pattern))
    names = {path.stem if path.suffix == ".py" else path.name for path in paths}
    return set(filter(str.isidentifier, names))
