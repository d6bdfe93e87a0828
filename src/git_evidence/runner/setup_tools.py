"""Finds the versions of the tools with which a check fills its kept folders."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from git_evidence.model.policy import Check
from git_evidence.runner.shell import find_program
from git_evidence.runner.started_programs import started_programs
from git_evidence.runner.versions import ToolVersions, file_stamp

#: The runtime or compiler behind a program, which the command itself need not name.
RUNTIMES = {
    **dict.fromkeys(("npm", "npx", "pnpm", "yarn", "corepack", "turbo", "nx"), "node"),
    **dict.fromkeys(("mvn", "mvnw", "gradle", "gradlew", "sbt"), "java"),
    "cargo": "rustc",
    "bundle": "ruby",
    "composer": "php",
}


def setup_tool_versions(
    check: Check,
    worktree: str | None,
    variables: Mapping[str, str],
    state_dir: str,
    set_permissions: Callable[[Path], None],
) -> dict[str, object]:
    """Return the version of each tool that `setup` and `run` name, and of those behind them.

    A program that cannot be asked is known by its file. What lies in the worktree is passed over,
    so it makes no difference whether a virtual environment there is active.
    """
    env = {**variables, **check.env}
    folders = filter(os.path.isabs, env.get("PATH", os.defpath).split(os.pathsep))
    outside = [path for path in folders if not (worktree and Path(path).is_relative_to(worktree))]
    env = {**env, "PATH": os.pathsep.join(outside), "VIRTUAL_ENV": ""}
    # A version file of the project counts as a manifest, so the tools are asked outside it.
    cache = os.path.join(state_dir, "versions")
    versions = ToolVersions(cache, state_dir, "/", env, set_permissions)
    named = [name for command in (check.setup, check.run) for name, _ in started_programs(command)]
    behind = [RUNTIMES.get(os.path.basename(name), "python3") for name in named]
    found: dict[str, object] = {"JAVA_HOME": env.get("JAVA_HOME")} if "java" in behind else {}
    for name in {*named, *behind, "cc"}:
        is_in_tree = "/" in name and not os.path.isabs(name)
        if not is_in_tree and (path := find_program(name, "/", env)):
            found[name] = versions.version_of(name) or file_stamp(path)
    return found
