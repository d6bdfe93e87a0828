"""The policy that `init` writes for a listing of files, and some such listings."""

import json

from git_evidence.install.ecosystems.project import Project
from git_evidence.install.ecosystems.survey import survey
from git_evidence.install.policy_text import policy_text
from git_evidence.model.phrases import format_command
from git_evidence.model.policy_file import parse_policy

OPTIONAL_PROGRAMS = ("gotestsum", "cargo-nextest", "golangci-lint", "clang-tidy", "ruff")
CI = ".github/workflows/ci.yml"
PYTHON_TEST = {"tests/test_a.py": "def test_a(): pass\n"}
VITEST_REPORT = "--reporter=default --reporter=junit --outputFile.junit=junit-npm.xml"


class Written:
    """The policy that `init` would write for some files, as the gate reads it."""

    def __init__(self, files, in_place=False, installed=(), missing=()):
        texts = {path: it if isinstance(it, str) else json.dumps(it) for path, it in files.items()}
        absent = {*OPTIONAL_PROGRAMS, *missing} - {*installed}
        found = survey(Project(texts, texts.get, lambda name: name not in absent, in_place))
        self.text = policy_text(found)
        self.checks = {check.name: check for check in parse_policy(self.text.encode()).checks}
        self.runs = {name: format_command(check.run) for name, check in self.checks.items()}
        self.questions = "\n".join(found.questions)
        self.tests = self.checks.get("tests")
        self.setup = self.tests and format_command(self.tests.setup)


def pyproject(text):
    return {"pyproject.toml": f'[project]\nname = "a"\n{text}\n', **PYTHON_TEST}


def package(lock="package-lock.json", **scripts):
    manifest = {"scripts": scripts, "devDependencies": {"x": "1"}}
    return {"package.json": manifest, **({lock: ""} if lock else {})}


def workspace(lock, root_scripts=None, test="vitest run"):
    """The package `app` depends on `lib`, and only `app` has tests."""
    app = {"scripts": {"build": "tsc", "test": test}, "dependencies": {"lib": "*"}}
    return {
        "package.json": {"workspaces": ["packages/*"], "scripts": root_scripts or {}},
        "packages/app/package.json": {"name": "app", **app},
        "packages/lib/package.json": {"name": "lib", "scripts": {"build": "tsc"}},
        lock: "",
    }
