"""Python's package managers: how uv, Poetry and pip install a project's tools and start them."""

import configparser
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from git_evidence.install.ecosystems.project import Project, lookup, strings, table
from git_evidence.model.hints import ShellCommand, command
from git_evidence.model.policy import Check

REQUIREMENTS_FILE = r"[^/]*requirements[^/]*\.txt|(?:requirements|tests?)/[^/]*\.txt"
#: Signs that installing the project writes files into its tree, such as a compiled module.
GENERATES_FILES = (
    r"maturin|scikit.build|meson|ext.modules|setuptools.scm|build\.hooks|\.hooks\.|write.to"
)
#: A package of `uv.lock` that is installed from a folder as editable: its name, and the folder.
UV_EDITABLE_PACKAGE = r'(?m)^name = "(.+)"\n(?:version = .*\n)?source = \{ editable = "(.+)"'
ACTIVATE = ShellCommand(". .venv/bin/activate")


class PackageList(NamedTuple):
    """One place where a project lists packages."""

    kind: str  # "main", "group", "extra" or "file"
    name: str
    packages: frozenset[str]


class PythonEnvironment(NamedTuple):
    """How to start a tool. Without a `setup`, the tool comes from the user's own environment."""

    launcher: tuple[str, ...] = ()
    setup: str | tuple[str, ...] = ()
    env: Mapping[str, str] = {}

    def check(self, role: str, *words: str) -> Check:
        run: str | tuple[str, ...] = (*self.launcher, *words)
        if not self.setup:
            return Check(role, run)
        if not self.launcher:  # tests may start the project's own programs, which need the PATH
            run = str(ACTIVATE.then(command(*words)))
        return Check(role, run, env=self.env, setup=self.setup, keep=(".venv",), isolate=True)


def package_lists(project: Project) -> list[PackageList]:
    """Return the project's lists of packages, with those that are meant for tests first."""
    pyproject = project.toml("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    main = [*strings(pyproject, "project", "dependencies"), *table(poetry, "dependencies")]
    dev = [
        *strings(pyproject, "tool", "uv", "dev-dependencies"),
        *table(poetry, "dev-dependencies"),
    ]
    optional = {name for extra in table(poetry, "extras").values() for name in strings(extra)}
    found: list[tuple[str, str, Iterable[str]]] = [("main", "", {*main, *dev} - optional)]
    for kind, lists in (
        ("group", table(pyproject, "dependency-groups")),
        ("extra", table(pyproject, "project", "optional-dependencies")),
        ("extra", table(poetry, "extras")),
        ("extra", _setup_cfg_extras(project)),
    ):
        found += [(kind, name, strings(packages)) for name, packages in lists.items()]
    for name, group in table(poetry, "group").items():
        found.append(("group", name, table(group, "dependencies")))
    for path in project.matching(REQUIREMENTS_FILE):
        found.append(("file", path, project.text(path).splitlines()))
    named = (
        PackageList(kind, name, _package_names(lines))
        for kind, name, lines in found
        if name.isprintable()
    )
    return sorted(named, key=lambda it: (it.kind != "main", "test" not in it.name, len(it.name)))


def environment_for(project: Project, tools: Collection[str]) -> PythonEnvironment:
    """Return one environment with all the tools, since the checks share the folder `.venv`."""
    lists = package_lists(project)
    if project.has("uv.lock"):
        return _uv(project, tools, [found for found in lists if found.kind != "file"])
    if project.has("poetry.lock"):
        return _poetry(project, _lists_with(tools, lists))
    if project.in_place or not tools or not all(_lists_with([tool], lists) for tool in tools):
        return PythonEnvironment()
    return _pip(project, _lists_with(tools, lists))


def _uv(project: Project, tools: Collection[str], lists: list[PackageList]) -> PythonEnvironment:
    pyproject = project.toml("pyproject.toml")
    options = ["--locked"]
    if lookup(pyproject, "tool", "uv", "workspace") is not None:
        options.append("--all-packages")
        for folder in project.folders_with("pyproject.toml"):
            if f'editable = "{folder}"' in project.text("uv.lock"):
                lists = lists + package_lists(project.within(folder))
        lists = [found for found in lists if found.kind != "file"]
    defaults = lookup(pyproject, "tool", "uv", "default-groups")
    for found in _lists_with(tools, lists):
        is_default = defaults == "all" or found.name in strings(defaults or "dev")
        if found.kind == "extra" or (found.kind == "group" and not is_default):
            options += [f"--{found.kind}", found.name]
    reinstalls = (f"--reinstall-package={name}" for name in _packages_to_reinstall(project))
    setup = ["uv", "sync", *options, *reinstalls]
    undeclared = [f"--with={tool}" for tool in tools if not _lists_with([tool], lists)]
    return PythonEnvironment(("uv", "run", *options, *undeclared), tuple(setup))


def _packages_to_reinstall(project: Project) -> list[str]:
    """Return the project's own packages whose build writes files into the tree.

    A copy loses those files after each run, and uv would not notice.
    """
    folders = dict.fromkeys(strings(project.toml("pyproject.toml"), "project", "name"), ".")
    locked = re.findall(UV_EDITABLE_PACKAGE, project.text("uv.lock"))
    folders |= {name: folder for name, folder in locked if folder != "."}
    return [
        name
        for name, folder in folders.items()
        if re.search(GENERATES_FILES, project.within(folder).text("pyproject.toml", "setup.py"))
    ]


def _poetry(project: Project, lists: list[PackageList]) -> PythonEnvironment:
    if project.in_place:
        return PythonEnvironment(("poetry", "run"))
    groups = table(project.toml("pyproject.toml"), "tool", "poetry", "group")
    options = [f"--extras={found.name}" for found in lists if found.kind == "extra"]
    options += [f"--with={it.name}" for it in lists if lookup(groups, it.name, "optional")]
    # Poetry would install the copy into whichever environment is active, which is the user's.
    deactivate = ("env", "-u", "VIRTUAL_ENV", "-u", "CONDA_PREFIX")
    env = {"POETRY_VIRTUALENVS_CREATE": "true", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
    return PythonEnvironment((), (*deactivate, "poetry", "install", *options), env)


def _pip(project: Project, lists: list[PackageList]) -> PythonEnvironment:
    pyproject = project.toml("pyproject.toml")
    files = [found.name for found in lists if found.kind == "file"]
    groups = [found.name for found in lists if found.kind == "group"]
    extras = ",".join(found.name for found in lists if found.kind == "extra")
    wanted = []
    if project.has("setup.py") or {"project", "build-system"} & set(pyproject):
        wanted += ["-e", f".[{extras}]" if extras else "."]
    else:
        files += project.matching(r"requirements\.txt")
    wanted += [word for path in dict.fromkeys(files) for word in ("-r", path)]
    wanted += [word for group in groups for word in ("--group", group)]
    install = (".venv/bin/python", "-m", "pip", "install", "-q")
    setup = ShellCommand("{ test -x .venv/bin/pip || python3 -m venv .venv; }").then(
        command(*install, "pip>=25.1") if groups else None,  # the first with --group
        command(*install, *wanted),
    )
    return PythonEnvironment((), str(setup))


def _lists_with(tools: Iterable[str], lists: list[PackageList]) -> list[PackageList]:
    """Return the first list that has each tool. A plugin, such as pytest-cov, brings pytest."""

    def provides(found: PackageList, tool: str) -> bool:
        has_plugin = tool == "pytest" and any(p.startswith("pytest-") for p in found.packages)
        return tool in found.packages or has_plugin

    first = (next((it for it in lists if provides(it, tool)), None) for tool in tools)
    return list({(it.kind, it.name): it for it in first if it}.values())


def declares(lists: list[PackageList], tool: str) -> bool:
    return bool(_lists_with([tool], lists))


def _package_names(requirements: Iterable[str]) -> frozenset[str]:
    names = (re.match(r"\s*(\w[\w.-]*)", requirement) for requirement in requirements)
    return frozenset(re.sub(r"[_.]", "-", name[1].lower()) for name in names if name)


def _setup_cfg_extras(project: Project) -> dict[str, list[str]]:
    settings = configparser.RawConfigParser()
    try:
        settings.read_string(project.text("setup.cfg"))
        return {name: text.splitlines() for name, text in settings.items("options.extras_require")}
    except configparser.Error:
        return {}
