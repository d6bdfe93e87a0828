"""Turborepo and Nx, which run a workspace's tasks in order and cache their results."""

from collections.abc import Mapping
from typing import NamedTuple

from git_evidence.install.ecosystems.node_managers import NodePackage
from git_evidence.install.ecosystems.project import Project, lookup, strings, table

TEST_FILE = r".*[._](?:test|spec)\.[cm]?[jt]sx?"


class TaskRunner(NamedTuple):
    name: str
    command: tuple[str, ...]  # a task's name follows
    tasks: frozenset[str]  # only those that some package has: both pass when nothing runs
    caches: tuple[str, ...]
    env: Mapping[str, str] = {}
    #: Turborepo reuses these tasks' results even after a change to a package that they import.
    unsafe_to_cache: frozenset[str] = frozenset()


def find_task_runner(
    project: Project, root: NodePackage, members: list[NodePackage]
) -> TaskRunner | None:
    scripts = frozenset(name for member in members for name in member.scripts)
    if project.has("turbo.json", "turbo.jsonc") or "turbo" in root.dependencies:
        tasks = _turbo_tasks(project)
        names = {member.name for member in members}
        are_linked = any(names & member.dependencies for member in members)
        unsafe = scripts - _following_dependencies(tasks) if are_linked else frozenset()
        return TaskRunner(
            "Turborepo", ("turbo", "run"), scripts & set(tasks), (".turbo",), {}, unsafe
        )
    if project.has("nx.json"):
        caches = (".nx/cache", ".nx/workspace-data")
        targets = scripts | _nx_targets(project)
        return TaskRunner("Nx", ("nx", "run-many", "-t"), targets, caches, {"NX_DAEMON": "false"})
    return None


def only_runs_the_script(project: Project, script: str, packages: list[NodePackage]) -> bool:
    """Return whether Turborepo would run none of the packages' other scripts for this one."""
    if project.matching(r".+/turbo\.jsonc?"):
        return False
    needs: dict[str, set[str]] = {}
    for name, task in _turbo_tasks(project).items():
        needed = strings(task, "dependsOn") + strings(task, "with")
        needs.setdefault(name.rpartition("#")[2], set()).update(it.lstrip("^") for it in needed)
    reached = {script}
    while further := {it for name in reached for it in needs.get(name, ())} - reached:
        reached |= further
    scripts = {name for package in packages for name in package.scripts}
    return not any("#" in name or name in scripts for name in reached - {script})


def _turbo_tasks(project: Project) -> dict[str, object]:
    settings = project.json("turbo.json") or project.json("turbo.jsonc")
    return {**table(settings, "tasks"), **table(settings, "pipeline")}


def _following_dependencies(tasks: Mapping[str, object]) -> set[str]:
    """Return the tasks that lead to one in the packages that they import, such as `^build`."""
    needs = {name: set(strings(task, "dependsOn")) for name, task in tasks.items()}
    found = {name for needed in needs.values() for name in needed if name.startswith("^")}
    while further := {name for name, needed in needs.items() if needed & found} - found:
        found |= further
    return found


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
    # A plugin names its target for tests even in a workspace that has none.
    return targets if project.matching(TEST_FILE) else targets - {"test"}
