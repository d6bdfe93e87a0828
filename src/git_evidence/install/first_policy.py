"""Writes a first policy from what the project holds."""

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
from git_evidence.runner.shell import resolve

HEADER = "# The checks that must pass on a tree before it is pushed: git evidence run\n"
EXAMPLE = """
# No test runner was found. Until a check is named here, any one command that
# passes admits a tree: git evidence run -- make test
#
# [checks.tests]
# run = ["make", "test"]
"""
PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini")
PYTEST_FILE = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|conftest)\.py$|^pytest\.(?:ini|toml)$")
CACHES = {"pytest": "__pycache__/", "npm": "node_modules/", "cargo": "/target/"}
NODE_JUNIT = (
    "--test-reporter=spec --test-reporter-destination=stdout"
    " --test-reporter=junit --test-reporter-destination={}"
)


class Initialised(NamedTuple):
    checks: list[Check]
    written: bool  # False if a policy was there already


def write_policy(repo: Repository) -> Initialised:
    if existing := policy_on_disk(repo):
        return Initialised(list(existing.checks), written=False)
    checks = find_checks(repo)
    with open(Path(repo.root, POLICY_FILE), "x", encoding="utf-8") as file:
        file.write(HEADER + ("".join(map(_as_toml, checks)) or EXAMPLE))
    reports = [f"/{report}" for check in checks for report in check.junit]
    _exclude(repo, reports + [CACHES[word] for c in checks for word in c.run if word in CACHES])
    return Initialised(checks, written=True)


def find_checks(repo: Repository) -> list[Check]:
    project = _Project(repo)
    found = [*project.pytest(), *project.npm(), *project.cargo(), *project.go()]
    # Beside a known runner, a Makefile's target would only run the same tests again.
    found = found or [*project.make()]
    if len(found) == 1:
        return [found[0]._replace(name="tests")]
    return found


class _Project:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._files = set(project_files(repo))

    def pytest(self) -> Iterator[Check]:
        configured = any("pytest" in self._text(name) for name in PYTEST_SETTINGS)
        if configured or any(map(PYTEST_FILE.search, self._files)):
            runners = {"uv.lock": ("uv", "run"), "poetry.lock": ("poetry", "run")}
            runner = next((words for lock, words in runners.items() if lock in self._files), ())
            run = (*runner, "pytest", "-q", "--junitxml=junit.xml")
            yield Check("pytest", run, junit=("junit.xml",))

    def npm(self) -> Iterator[Check]:
        try:
            package = json.loads(self._text("package.json"))
            script = package["scripts"]["test"].strip()
            dependencies = {*package.get("devDependencies", ())}
        except (ValueError, LookupError, TypeError, AttributeError):
            return
        if "no test specified" in script:
            return
        report, simple = "junit-npm.xml", not re.search(r"[;&|]", script)
        check = Check("npm", ("npm", "test"))
        if simple and script.startswith("node ") and "--test" in script.split():
            # Node takes no options after a file's name, so they go in the environment.
            if "--test-reporter" not in script:
                options = {"NODE_OPTIONS": NODE_JUNIT.format(report)}
                check = check._replace(env=options, junit=(report,))
        elif simple and script.startswith("vitest"):
            flags = ("--reporter=default", "--reporter=junit", f"--outputFile.junit={report}")
            check = check._replace(run=("npm", "test", "--", *flags), junit=(report,))
        elif simple and script.startswith("jest") and "jest-junit" in dependencies:
            run = ("npm", "test", "--", "--reporters=default", "--reporters=jest-junit")
            check = Check("npm", run, env={"JEST_JUNIT_OUTPUT_FILE": report}, junit=(report,))
        yield check

    def cargo(self) -> Iterator[Check]:
        if "Cargo.toml" not in self._files:
            return
        try:
            settings = tomllib.loads(self._text(".config/nextest.toml"))
            report = settings["profile"]["default"]["junit"]["path"]
        except (ValueError, LookupError, TypeError):
            report = None
        if report and self._has("cargo-nextest"):
            junit = (f"target/nextest/default/{report}",)
            yield Check("cargo", ("cargo", "nextest", "run"), junit=junit)
        else:
            yield Check("cargo", ("cargo", "test"))

    def go(self) -> Iterator[Check]:
        if "go.mod" in self._files and self._has("gotestsum"):
            run = ("gotestsum", "--junitfile=junit-go.xml", "--", "./...")
            yield Check("go", run, junit=("junit-go.xml",))
        elif "go.mod" in self._files:
            yield Check("go", ("go", "test", "./..."))

    def make(self) -> Iterator[Check]:
        rules = "\n".join(map(self._text, ("GNUmakefile", "makefile", "Makefile")))
        for target in ("test", "tests", "check"):
            if re.search(rf"(?m)^(?:[\w.-]+ +)*{target}(?: +[\w.-]+)* *:(?!:?=)", rules):
                yield Check("make", ("make", target))
                return

    def _text(self, name: str) -> str:
        path = Path(self._repo.root, name)
        return path.read_text("utf-8-sig", "replace") if path.is_file() else ""

    def _has(self, program: str) -> bool:
        return resolve(program, self._repo.root, self._repo.outside_env) is not None


def _as_toml(check: Check) -> str:
    lines = [f"[checks.{check.name}]", f"run = {json.dumps(check.run)}"]
    lines += [f"env.{name} = {json.dumps(value)}" for name, value in check.env.items()]
    lines += [f"junit = {json.dumps(report)}" for report in check.junit]
    return "\n" + "\n".join(lines) + "\n"


def _exclude(repo: Repository, rules: list[str]) -> None:
    """Keeps what the checks leave out of snapshots and commits, with no change to the project."""
    needed = [rule for rule in rules if not is_ignored(repo, rule.lstrip("/"))]
    if needed:
        exclude = Path(exclude_file(repo))
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a", encoding="utf-8") as file:
            file.write("\n" + "".join(f"{rule}\n" for rule in needed))
