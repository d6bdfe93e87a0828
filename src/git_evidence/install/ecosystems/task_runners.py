"""Turborepo and Nx, which run a workspace's tasks in order and cache their results."""

from collections.abc import Mapping
from typing import NamedTuple

from git_evidence.install.ecosystems.node_managers import NodePackage
from git_evidence.install.ecosystems.project import Project, lookup, strings, table


class TaskRunner(NamedTuple):
    command: tuple[str, ...]  # a task's name follows
    tasks: frozenset[str]  # only those that some package has: both pass when nothing runs
    cache: str
    env: Mapping[str, str] = {}


def find_task_runner(
    project: Project, root: NodePackage, members: list[NodePackage]
) -> TaskRunner | None:
    scripts = {name for member in members for name in member.scripts}
    if project.has("turbo.json", "turbo.jsonc") or "turbo" in root.dependencies:
        settings = project.json("turbo.json") or project.json("turbo.jsonc")
        tasks = {*table(settings, "tasks"), *table(settings, "pipeline")}
        return TaskRunner(("turbo", "run"), frozenset(tasks & scripts), ".turbo")
    if project.has("nx.json"):
        targets = frozenset(scripts | _nx_targets(project))
        return TaskRunner(("nx", "run-many", "-t"), targets, ".nx", {"NX_DAEMON": "false"})
    return None


def _nx_targets(project: Project) -> set[str]:
    """Return the targets of the `project.json` files, and those that plugins infer."""
    paths = project.matching(r"(?:.*/)?project\.json")
    targets = {name for path in paths for name in table(project.json(path), "targets")}
    plugins = lookup(project.json("nx.json"), "plugins")
    for plugin in plugins if isinstance(plugins, list) else []:
        for key, value in table(plugin, "options").items():
            if key.lower().endswith("targetname"):
                targets.update(strings(value))
            targets.update(strings(value, "targetName"))
    return targets
