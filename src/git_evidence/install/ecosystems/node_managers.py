"""JavaScript's package managers: how npm, pnpm, Yarn and Bun install packages and run scripts."""

import re
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from git_evidence.install.ecosystems.project import Project, strings, table
from git_evidence.model.hints import ShellCommand, chain, command

LOCK_FILES_BY_MANAGER = {
    "pnpm": ("pnpm-lock.yaml",),
    "bun": ("bun.lock", "bun.lockb"),
    "yarn": ("yarn.lock",),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
DEPENDENCY_KEYS = ("dependencies", "devDependencies", "optionalDependencies")
#: In single quotes, in double quotes or in none, in a list of either style.
YAML_LIST_ITEM = r"""'([^'\n]*)'|"([^"\n]*)"|([^\s,'"\[\]-](?:[^\n,\[\]]*[^\s,\[\]])?)"""


class NodePackage(NamedTuple):
    folder: str
    name: str
    scripts: dict[str, str]
    dependencies: frozenset[str]


class NodeManager(NamedTuple):
    name: str
    has_lock_file: bool
    is_modern_yarn: bool = False  # version 2 or later

    @property
    def install(self) -> tuple[str, ...]:
        """The command that installs what the lock file says, and is quick if that is done."""
        if self.name == "npm":  # npm ci would delete node_modules every time
            return ("npm", "install", "--no-save", "--no-audit", "--no-fund")
        if self.name == "pnpm":
            # From version 11, it would skip the project's install scripts and `file:` folders.
            always = "--config.optimistic-repeat-install=false"
            return ("pnpm", "install", "--frozen-lockfile", always)
        return (self.name, "install", "--immutable" if self.is_modern_yarn else "--frozen-lockfile")

    @property
    def install_from_member(self) -> str | tuple[str, ...]:
        """The same, for a package's folder. There, npm would install only that package."""
        if self.name != "npm":
            return self.install
        return str(command("cd", ShellCommand('"$(npm prefix)"')).then(command(*self.install)))

    def script(self, name: str) -> tuple[str, ...]:
        is_short = name == "test" and self.name != "bun"  # bun test is Bun's own runner
        return (self.name, name) if is_short else (self.name, "run", name)

    def program(self, *words: str) -> tuple[str, ...]:
        """Return the command that starts an installed package's program, and downloads none."""
        launchers = {"npm": ("npx", "--no", "--"), "pnpm": ("pnpm", "exec")}
        return (*launchers.get(self.name, (self.name, "run")), *words)

    def passing(self, run: tuple[str, ...], arguments: Sequence[str]) -> tuple[str, ...]:
        """Add arguments for the script that the command runs."""
        return (*run, *(["--"] if self.name == "npm" and arguments else []), *arguments)

    def in_members(self, script: str, members: list[NodePackage]) -> str | tuple[str, ...]:
        """Return the command that runs a script in each package of the workspace that has it."""
        having = [member for member in members if script in member.scripts]
        if self.name == "pnpm":
            return ("pnpm", "--recursive", "run", script)
        if self.name == "bun":
            return ("bun", "run", "--filter=*", script)
        if self.is_modern_yarn:
            return ("yarn", "workspaces", "foreach", "--all", "--topological-dev", "run", script)
        # npm and Yarn 1 ignore the dependencies between packages, and Yarn 1 skips none.
        if self.name == "npm" and script == "build":
            folders = (f"--workspace={member.folder}" for member in _dependencies_first(having))
            return ("npm", "run", script, *folders)
        if self.name == "npm":
            return ("npm", "run", script, "--workspaces", "--if-present")
        if script != "build" and having == members:
            return ("yarn", "workspaces", "run", script)
        folders = (member.folder for member in _dependencies_first(having))
        return str(chain(*(command("yarn", "--cwd", folder, "run", script) for folder in folders)))


def find_manager(project: Project) -> NodeManager:
    declared = "".join(strings(project.json("package.json"), "packageManager"))
    locked = [name for name, files in LOCK_FILES_BY_MANAGER.items() if project.has(*files)]
    candidates = [declared.partition("@")[0], *locked]
    candidates.append("pnpm" if project.has("pnpm-workspace.yaml") else "npm")
    name = next(name for name in candidates if name in LOCK_FILES_BY_MANAGER)
    is_modern = project.has(".yarnrc.yml") or "\n__metadata:" in project.text("yarn.lock")
    return NodeManager(name, name in locked, name == "yarn" and is_modern)


def read_package(project: Project, folder: str = ".") -> NodePackage:
    manifest = project.json("package.json" if folder == "." else f"{folder}/package.json")
    scripts = {
        name: text.strip()
        for name, text in table(manifest, "scripts").items()
        if isinstance(text, str) and text.strip() and "no test specified" not in text
    }
    dependencies = frozenset(name for key in DEPENDENCY_KEYS for name in table(manifest, key))
    return NodePackage(folder, "".join(strings(manifest, "name")), scripts, dependencies)


def workspace_globs(project: Project) -> list[str]:
    manifest = project.json("package.json")
    globs = strings(manifest, "workspaces") + strings(manifest, "workspaces", "packages")
    listed = re.search(
        r"(?ms)^packages:(.*?)(?=^\w|\Z)", re.sub(r"#.*", "", project.text("pnpm-workspace.yaml"))
    )
    globs += map("".join, re.findall(YAML_LIST_ITEM, listed[1])) if listed else []
    return globs


def workspace_members(project: Project) -> list[NodePackage]:
    globs = workspace_globs(project)

    def is_member(folder: str) -> bool:
        matches = [glob for glob in globs if glob_matches(glob.removeprefix("!"), folder)]
        return bool(matches) and not any(glob.startswith("!") for glob in matches)

    folders = (folder for folder in project.folders_with("package.json") if folder != ".")
    return [read_package(project, folder) for folder in folders if is_member(folder)]


def glob_matches(glob: str, folder: str) -> bool:
    wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
    parts = re.split(
        r"(\*\*/|\*\*|\*)", re.sub(r"\*{3,}", "**", glob).removeprefix("./").rstrip("/")
    )
    return bool(re.fullmatch("".join(wildcards.get(p) or re.escape(p) for p in parts), folder))


def _dependencies_first(packages: list[NodePackage]) -> list[NodePackage]:
    graph = {
        index: [i for i, other in enumerate(packages) if other.name in package.dependencies]
        for index, package in enumerate(packages)
    }
    try:
        return [packages[index] for index in TopologicalSorter(graph).static_order()]
    except CycleError:
        return packages
