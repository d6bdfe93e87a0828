"""Writes a first policy, with a check for each test runner that the project uses."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.excludes import exclude_file
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_ignored, project_files
from git_evidence.model.policy import POLICY_FILE, Check
from git_evidence.runner.shell import find_program

HEADER = "# The checks that must pass on a tree before it is pushed: git evidence run\n"
EXAMPLE = """
# No test runner was found. Until a check is named here, any one command that
# passes admits a tree: git evidence run -- make test
#
# [checks.tests]
# run = ["make", "test"]
"""
PYTEST_CONFIG_FILES = ("pyproject.toml", "setup.cfg", "tox.ini")
PYTEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$|^pytest\.(?:ini|toml)$")
CACHE_PATTERNS = {"pytest": "__pycache__/", "npm": "node_modules/", "cargo": "/target/"}
NODE_JUNIT_OPTIONS = (
    "--test-reporter=spec --test-reporter-destination=stdout"
    " --test-reporter=junit --test-reporter-destination={}"
)


class InitResult(NamedTuple):
    checks: list[Check]
    written: bool  # False if a policy existed already


def write_policy(repo: Repository) -> InitResult:
    """Write a policy unless one exists, and have git ignore its checks' reports and caches."""
    if existing := policy_on_disk(repo):
        return InitResult(list(existing.checks), written=False)
    checks = find_checks(repo)
    with open(Path(repo.root, POLICY_FILE), "x", encoding="utf-8") as file:
        file.write(HEADER + ("".join(map(_as_toml, checks)) or EXAMPLE))
    reports = [f"/{report}" for check in checks for report in check.junit]
    words = (word for check in checks for word in check.run)
    caches = [CACHE_PATTERNS[word] for word in words if word in CACHE_PATTERNS]
    _exclude(repo, reports + caches)
    return InitResult(checks, written=True)


def find_checks(repo: Repository) -> list[Check]:
    """Return a check for each test runner found. If there is only one, it is named "tests"."""
    detector = _RunnerDetector(repo)
    checks = [*detector.pytest(), *detector.npm(), *detector.cargo(), *detector.go()]
    # If a runner was found, a Makefile's target would only run the same tests again.
    checks = checks or [*detector.make()]
    if len(checks) == 1:
        return [checks[0]._replace(name="tests")]
    return checks


class _RunnerDetector:
    """Each public method yields a check if the project uses the runner of that name."""

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._files = set(project_files(repo))

    def pytest(self) -> Iterator[Check]:
        configured = any("pytest" in self._read(name) for name in PYTEST_CONFIG_FILES)
        if configured or any(map(PYTEST_FILE.search, self._files)):
            runners = {"uv.lock": ("uv", "run"), "poetry.lock": ("poetry", "run")}
            runner = next((words for lock, words in runners.items() if lock in self._files), ())
            run = (*runner, "pytest", "-q", "--junitxml=junit.xml")
            yield Check("pytest", run, junit=("junit.xml",))

    def npm(self) -> Iterator[Check]:
        try:
            package = json.loads(self._read("package.json"))
            script = package["scripts"]["test"].strip()
            dependencies = {*package.get("devDependencies", ())}
        except (ValueError, LookupError, TypeError, AttributeError):
            return
        if "no test specified" in script:
            return
        report, is_one_command = "junit-npm.xml", not re.search(r"[;&|]", script)
        check = Check("npm", ("npm", "test"))
        if is_one_command and script.startswith("node ") and "--test" in script.split():
            # Node takes no options after a file's name, so they go in the environment.
            if "--test-reporter" not in script:
                options = {"NODE_OPTIONS": NODE_JUNIT_OPTIONS.format(report)}
                check = check._replace(env=options, junit=(report,))
        elif is_one_command and script.startswith("vitest"):
            flags = ("--reporter=default", "--reporter=junit", f"--outputFile.junit={report}")
            check = check._replace(run=("npm", "test", "--", *flags), junit=(report,))
        elif is_one_command and script.startswith("jest") and "jest-junit" in dependencies:
            run = ("npm", "test", "--", "--reporters=default", "--reporters=jest-junit")
            check = Check("npm", run, env={"JEST_JUNIT_OUTPUT_FILE": report}, junit=(report,))
        yield check

    def cargo(self) -> Iterator[Check]:
        if "Cargo.toml" not in self._files:
            return
        try:
            settings = tomllib.loads(self._read(".config/nextest.toml"))
            report = settings["profile"]["default"]["junit"]["path"]
        except (ValueError, LookupError, TypeError):
            report = None
        if report and self._is_installed("cargo-nextest"):
            junit = (f"target/nextest/default/{report}",)
            yield Check("cargo", ("cargo", "nextest", "run"), junit=junit)
        else:
            yield Check("cargo", ("cargo", "test"))

    def go(self) -> Iterator[Check]:
        if "go.mod" in self._files and self._is_installed("gotestsum"):
            run = ("gotestsum", "--junitfile=junit-go.xml", "--", "./...")
            yield Check("go", run, junit=("junit-go.xml",))
        elif "go.mod" in self._files:
            yield Check("go", ("go", "test", "./..."))

    def make(self) -> Iterator[Check]:
        rules = "\n".join(map(self._read, ("GNUmakefile", "makefile", "Makefile")))
        for target in ("test", "tests", "check"):
            if re.search(rf"(?m)^(?:[\w.-]+ +)*{target}(?: +[\w.-]+)* *:(?!:?=)", rules):
                yield Check("make", ("make", target))
                return

    def _read(self, name: str) -> str:
        path = Path(self._repo.root, name)
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

    def _is_installed(self, program: str) -> bool:
        return find_program(program, self._repo.root, self._repo.outside_env) is not None


def _as_toml(check: Check) -> str:
    lines = [f"[checks.{check.name}]", f"run = {json.dumps(check.run)}"]
    lines += [f"env.{name} = {json.dumps(value)}" for name, value in check.env.items()]
    lines += [f"junit = {json.dumps(report)}" for report in check.junit]
    return "\n" + "\n".join(lines) + "\n"


def _exclude(repo: Repository, rules: list[str]) -> None:
    """Add the missing rules to `.git/info/exclude`.

    That keeps what the checks produce out of snapshots and commits, without changing the project.
    """
    needed = [rule for rule in rules if not is_ignored(repo, rule.lstrip("/"))]
    if needed:
        exclude = Path(exclude_file(repo))
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a", encoding="utf-8") as file:
            file.write("\n" + "".join(f"{rule}\n" for rule in needed))
