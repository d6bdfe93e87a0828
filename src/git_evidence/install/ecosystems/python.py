"""Python: pytest or Django's runner, and the linters that the project uses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from git_evidence.install.ecosystems.findings import (
    NO_REPORT,
    TESTS,
    Finding,
    OpenQuestion,
    ProposedCheck,
)
from git_evidence.install.ecosystems.project import Project
from git_evidence.install.ecosystems.python_environment import (
    declares,
    environment_for,
    package_lists,
)
from git_evidence.install.ecosystems.uv_workspace import each_member, has_cache_keys
from git_evidence.install.ecosystems.workspaces import stanza_comment
from git_evidence.model.policy import FROM_ROOT_MARK, Check

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
LOCK_FILES = ("uv.lock", "poetry.lock")
SETTINGS_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini")
PYTEST_FILES = ("pytest.ini", "pytest.toml", ".pytest.ini", ".pytest.toml", "conftest.py")
TEST_FILE = r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py"
SUITE_FILE = r"tests?/(?:.*/)?test_[^/]*\.py"
REPORT = "junit.xml"
GENERATED = ("__pycache__/",)


class PythonLinter(NamedTuple):
    role: str
    command: str  # as the project's automation would have it
    options: tuple[str, ...]  # these keep it from changing files
    section: str  # a pattern for the heading of its settings
    files: tuple[str, ...] = ()  # its own settings files

    @property
    def package(self) -> str:
        return self.command.split()[0]


LINTERS = (
    PythonLinter("lint", "ruff check", ("--no-fix",), r"ruff\b", ("ruff.toml", ".ruff.toml")),
    PythonLinter("lint", "flake8", ("--extend-exclude=.venv",), "flake8", (".flake8",)),
    PythonLinter("format", "ruff format", ("--check",), r"ruff\.format"),
    PythonLinter("format", "black", ("--check",), "black"),
    PythonLinter("imports", "isort", ("--check-only",), "isort", (".isort.cfg",)),
    PythonLinter("types", "mypy", (), "mypy", ("mypy.ini", ".mypy.ini")),
)


def propose(project: Project) -> Iterator[Finding]:
    """Yield nothing for test files alone, such as a stray `load_test.py` in a Java project."""
    settings = project.text(*SETTINGS_FILES)
    is_package = project.has("setup.py", *LOCK_FILES) or "[project]" in settings
    is_configured = (
        project.has(*PYTEST_FILES)
        or "pytest" in settings
        or declares(package_lists(project), "pytest")
    )
    if project.has("manage.py") and not is_configured:
        yield from _checks(project, "django")
    elif is_configured or _first_test_file(project, TEST_FILE if is_package else SUITE_FILE):
        yield from _checks(project, "pytest")
    elif is_package:
        yield from _checks(project, None)


def propose_for_loose_tests(project: Project) -> Iterator[Finding]:
    """Propose pytest for test files alone. This is for a project that has no other tests."""
    if _first_test_file(project, TEST_FILE):
        yield from _checks(project, "pytest")


def ask_about_loose_tests(project: Project) -> Iterator[Finding]:
    if path := _first_test_file(project, TEST_FILE):
        yield OpenQuestion(f"left out {path}: nothing says that pytest should run it")


def runs_tests(proposal: ProposedCheck) -> bool:
    return proposal.check.name == TESTS and proposal.generated == GENERATED


def _first_test_file(project: Project, pattern: str) -> str | None:
    paths = project.matching(pattern)
    return next((path for path in paths if re.search(r"\bdef test", project.text(path))), None)


def _checks(project: Project, test_runner: str | None) -> Iterator[Finding]:
    lists = package_lists(project)
    settings = project.text(*SETTINGS_FILES)
    runner = [test_runner] if test_runner else []
    uses_own_tools = not environment_for(project, runner).setup
    commands = {}
    for linter in (it for it in LINTERS if _is_used(it, project, settings)):
        paths = _paths_for(linter, project, settings)
        can_start = uses_own_tools and project.can_run(linter.package)
        if not (declares(lists, linter.package) or can_start):
            yield OpenQuestion(f"left out {linter.command}, which is not among the dependencies")
        elif paths is None:
            yield OpenQuestion("left out mypy: its settings name no files to check")
        else:
            commands[linter] = (*linter.command.split(), *linter.options, *paths)

    environment = environment_for(project, runner + [linter.package for linter in commands])
    shared = "uv's cache" if project.has("uv.lock") and has_cache_keys(project) else ""
    if test_runner == "pytest":
        check = environment.check(TESTS, "pytest", "-q", f"--junitxml={REPORT}")
        check = _for_each_member(project, check._replace(junit=(REPORT,)))
        comment = stanza_comment(check.each) if check.each else "The tests."
        yield ProposedCheck(check, "pytest", comment, GENERATED, shared)
    elif test_runner:
        check = environment.check(TESTS, "python", "manage.py", "test")
        yield ProposedCheck(check, "django", f"Django's tests. {NO_REPORT}", GENERATED, shared)
    for linter, words in commands.items():
        comment = f"The project uses {linter.command}. In this form it changes no file."
        check = environment.check(linter.role, *words)
        if check.isolate and linter.package == "mypy":
            check = check._replace(keep=(*check.keep, ".mypy_cache"))
        # Black keeps its cache in the home folder, and opens no file whose time is as it was.
        cache = "Black's cache" if linter.package == "black" else shared
        yield ProposedCheck(check, linter.package, comment, GENERATED, cache)
    if runner and not environment.setup and not project.in_place and project.has(*MANIFESTS):
        yield OpenQuestion(
            f"found no list of dependencies that installs {runner[0]} for uv, Poetry or pip,"
            " so the tests run in the worktree, in your own environment"
        )


def _for_each_member(project: Project, check: Check) -> Check:
    """Make the check a stanza in a uv workspace, unless pytest is meant to start at its root."""
    is_configured = project.has(*PYTEST_FILES) or re.search(
        r"(?m)^\[(?:tool[.:])?pytest", project.text(*SETTINGS_FILES)
    )
    if project.in_place or is_configured or "--all-packages" not in check.setup:
        return check
    if each := each_member(project, project.matching(TEST_FILE)):
        return check._replace(each=each, keep=tuple(FROM_ROOT_MARK + it for it in check.keep))
    return check


def _is_used(linter: PythonLinter, project: Project, settings: str) -> bool:
    """Return whether the project runs the linter or, if it has no automation, configures it."""
    is_configured = project.has(*linter.files) or bool(
        re.search(rf"(?m)^\[(?:tool[.:])?{linter.section}", settings)
    )
    is_run = project.automates(linter.command.replace(" ", "[ -]"))
    # Settings for one of these often outlive its use, or only serve an editor.
    if linter.package in ("black", "isort", "flake8") and project.automation.strip():
        return is_run
    return is_run or is_configured


def _paths_for(linter: PythonLinter, project: Project, settings: str) -> list[str] | None:
    """Return the paths to give the linter, or None if mypy would not know what to check."""
    if paths := project.paths_given_to(linter.command):
        return paths
    if linter.package != "mypy":
        return ["."]
    sections = re.findall(r"(?ms)^\[(?:tool\.)?mypy\](.*?)(?=^\[|\Z)", settings)
    return [] if re.search(r"(?m)^(?:files|packages|modules) *=", "".join(sections)) else None
