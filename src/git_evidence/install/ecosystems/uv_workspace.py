"""Decides whether each member of a uv workspace can be tested by itself."""

import re

from git_evidence.install.ecosystems.project import Project, strings
from git_evidence.install.ecosystems.workspaces import each_for
from git_evidence.model.local_packages import copied_paths

#: The folder of a package in `uv.lock` whose code is used where it lies.
LINKED_FOLDER = r'(?m)^source = \{ (?:editable|virtual) = "(.+)"'


def each_member(project: Project, test_files: list[str]) -> tuple[str, ...]:
    """Return an `each` for the members that have tests, or nothing if a test lies elsewhere."""
    lock = project.text("uv.lock")
    members = set(re.findall(LINKED_FOLDER, lock)) - {"."}
    tested = {it for it in members if any(path.startswith(f"{it}/") for path in test_files)}
    prefixes = tuple(f"{folder}/" for folder in tested)
    # The checks share `.venv`, so only the first of them would read what it is built from.
    is_built = copied_paths("uv.lock", lock) or any(
        project.has(f"{folder}/setup.py", f"{folder}/setup.cfg") for folder in members
    )
    if is_built or has_cache_keys(project) or not all(it.startswith(prefixes) for it in test_files):
        return ()
    globs = strings(project.toml("pyproject.toml"), "tool", "uv", "workspace", "members")
    return each_for(project, globs, tested)


def has_cache_keys(project: Project) -> bool:
    """Return whether uv builds a package again when the time of some further file changes."""
    return "cache-keys" in project.text(*project.matching(r"(?:.*/)?(?:pyproject|uv)\.toml"))
