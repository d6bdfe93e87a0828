"""Decides whether each package of a JavaScript workspace can be tested by itself, from source."""

import posixpath
import re
from collections.abc import Iterator

from git_evidence.install.ecosystems.node_managers import (
    DEPENDENCY_KEYS,
    NodePackage,
    glob_matches,
    workspace_globs,
)
from git_evidence.install.ecosystems.project import Project, lookup, strings, table

INSTALL_SCRIPTS = frozenset(("preinstall", "install", "postinstall", "prepare"))
SOURCE_FILE = r".*\.(?:[cm]?[jt]sx?|vue|svelte)"
IMPORT = re.compile(r"""(?:require|import|from)[ (]*["']((?:@[\w.-]+/)?[\w.-]+)""")
#: What Node adds to a path that names no file.
ENDINGS = ("", ".js", ".ts", "/index.js", "/index.ts")
#: A command that runs one script in the packages, once its options and the script are removed.
RECURSIVE_COMMAND = (
    r"pnpm (?:(?:-r|--recursive|recursive|--filter) )+(?:run )?(?:(?:-r|--recursive) )?"
    r"|pnpm run (?:(?:-r|--recursive|--filter) )+|npm (?:run )?(?:--workspaces|--?ws) (?:run )?"
    r"|yarn workspaces (?:foreach )?run |bun (?:run )?--filter (?:run )?|turbo (?:run )?"
)
#: Options of such a command that change neither which scripts run, nor what they do.
NEUTRAL_OPTION = (
    r"--(?:if-present|parallel|stream|no-bail|sequential|aggregate-output|all|topological(?:-dev)?"
    r"|verbose|interlaced|(?:workspace-)?concurrency[= ]\d+)|-[Aptvi]+"
)
FILTER = r"""(?:--filter|-F)[= ]["']?(\*|\./[\w./*-]+)["']?(?= )"""


def tested_packages(
    project: Project, root: NodePackage, members: list[NodePackage], script: str
) -> tuple[list[str], list[NodePackage]]:
    """Return the globs of the packages whose script the workspace runs, and those packages.

    There are none if the root's own script does anything else.
    """
    globs = workspace_globs(project)
    if own := root.scripts.get(script):
        words = re.sub(FILTER, "--filter", f"{own} ")
        words = re.sub(f"(?<= )(?:{NEUTRAL_OPTION}) ", "", words)
        words, count = re.subn(rf"(?<= ){re.escape(script)} ", "", words)
        has_hooks = f"pre{script}" in root.scripts or f"post{script}" in root.scripts
        filters = re.findall(FILTER, f"{own} ")
        is_understood = count == 1 and words.count("--filter") == len(filters)
        if has_hooks or not (is_understood and re.fullmatch(RECURSIVE_COMMAND, words)):
            return [], []
        if filters and "*" not in filters:
            globs = filters
    selected = (it for it in members if any(glob_matches(glob, it.folder) for glob in globs))
    return globs, [member for member in selected if script in member.scripts]


def used_packages(
    project: Project, root: NodePackage, members: list[NodePackage], tested: list[NodePackage]
) -> list[NodePackage]:
    """Return the packages that the tested ones may import, directly or not."""
    sources = project.matching(SOURCE_FILE)

    def imported_by(packages: list[NodePackage]) -> set[str]:
        # Most managers link all packages at the root, so an import works even if undeclared.
        folders = tuple(f"{package.folder}/" for package in packages)
        texts = (project.text(path) for path in sources if path.startswith(folders))
        names = {name for text in texts for name in IMPORT.findall(text)}
        return names.union(*(package.dependencies for package in packages))

    used: list[NodePackage] = []
    names = imported_by(tested) | root.dependencies
    while further := [it for it in members if it.name in names and it not in used]:
        used += further
        names |= imported_by([package for package in further if package not in tested])
    return used


def are_tested_from_source(
    project: Project, root: NodePackage, tested: list[NodePackage], used: list[NodePackage]
) -> bool:
    """Return whether the tests load no file that a build or an installation has to make."""
    for package in (*tested, *used):
        manifest = project.json(f"{package.folder}/package.json")
        keys = ("main", "module", "exports", "bin")
        entries = [path for key in keys for path in _entry_points(manifest.get(key))]
        has_build = "build" in package.scripts or "build" in root.scripts
        if package in used and has_build:
            entries = entries or ["index"]
        if (has_build or package in used) and not all(
            _is_tracked(project, posixpath.join(package.folder, path)) for path in entries
        ):
            return False
    return True


def installs_from_the_tree(project: Project, root: NodePackage, members: list[NodePackage]) -> bool:
    """Return whether installing copies or builds the project's own files.

    The checks share `node_modules`, so only the first of them would read those files.
    """
    settings = project.text("pnpm-workspace.yaml", ".npmrc")
    if re.search(r"(?i)inject-?workspace-?packages\W+true", settings):
        return True
    for package in (root, *members):
        manifest = project.json(posixpath.normpath(f"{package.folder}/package.json"))
        versions = (it for key in DEPENDENCY_KEYS for it in table(manifest, key).values())
        if any(str(version).startswith(("file:", "./", "../")) for version in versions):
            return True
        if any(lookup(it, "injected") for it in table(manifest, "dependenciesMeta").values()):
            return True
    return any(
        INSTALL_SCRIPTS & it.scripts.keys() or project.has(f"{it.folder}/binding.gyp")
        for it in members
    )


def _entry_points(value: object) -> Iterator[str]:
    """Yield the paths in a value such as that of `exports`, without declarations of types."""
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        else:
            yield from (path for path in strings(value) if not re.search(r"\.d\.[cm]?ts$", path))


def _is_tracked(project: Project, entry_point: str) -> bool:
    if "*" in entry_point:
        return project.holds(posixpath.dirname(entry_point.partition("*")[0]))
    return project.has(*(posixpath.normpath(entry_point) + ending for ending in ENDINGS))
