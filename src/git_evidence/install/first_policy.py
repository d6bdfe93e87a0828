"""Writes a first policy, with the checks that `ecosystems` proposes for the project."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from git_evidence.gate.worktree import policy_on_disk
from git_evidence.git.excludes import escape_glob, exclude_file
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_ignored, project_files
from git_evidence.install.ecosystems.findings import ProposedCheck
from git_evidence.install.ecosystems.project import Project
from git_evidence.install.ecosystems.survey import survey
from git_evidence.install.policy_text import policy_text
from git_evidence.model.policy import POLICY_FILE, Check
from git_evidence.runner.shell import find_program

MAX_READ = 1 << 22
#: Installed packages, which the listing holds until something ignores them.
INSTALLED_FOLDERS = {"node_modules", "site-packages"}


class InitResult(NamedTuple):
    checks: list[Check]
    written: bool  # False if a policy existed already
    has_tests: bool
    questions: list[str]  # what could not be worked out


def write_policy(repo: Repository, in_place: bool) -> InitResult:
    """Write a policy unless one exists, and have git ignore its checks' reports and caches."""
    if existing := policy_on_disk(repo):
        return InitResult(list(existing.tables), False, bool(existing.checks), [])
    found = survey(_read_project(repo, in_place))
    text = policy_text(found)
    with open(Path(repo.root, POLICY_FILE), "x", encoding="utf-8") as file:
        file.write(text)
    _exclude(repo, [rule for proposal in found.proposals for rule in _ignore_rules(proposal)])
    checks = [proposal.check for proposal in found.proposals]
    return InitResult(checks, True, found.has_tests, found.questions)


def _read_project(repo: Repository, in_place: bool) -> Project:
    @cache
    def read(name: str) -> str:
        path = Path(repo.root, name)
        if not os.path.isfile(path):
            return ""
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_READ)

    def can_run(program: str) -> bool:
        return find_program(program, repo.root, repo.outside_env) is not None

    files = (
        path
        for path in project_files(repo)
        if path.isprintable() and INSTALLED_FOLDERS.isdisjoint(path.split("/"))
    )
    return Project(files, read, can_run, in_place)


def _ignore_rules(proposal: ProposedCheck) -> Iterator[str]:
    check = proposal.check
    folders = [f"/{pattern}" for pattern in check.each if not pattern.startswith("!")]
    for folder in folders or ["" if check.dir == "." else f"/{escape_glob(check.dir)}"]:
        for rule in (*proposal.generated, *(f"/{report}" for report in check.junit)):
            yield folder + rule if rule.startswith("/") else rule


def _exclude(repo: Repository, rules: list[str]) -> None:
    """Add the missing rules to `.git/info/exclude`.

    That keeps what the checks produce out of snapshots and commits, without changing the project.
    """
    needed = [rule for rule in dict.fromkeys(rules) if not is_ignored(repo, rule.lstrip("/"))]
    if needed:
        exclude = Path(exclude_file(repo))
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a", encoding="utf-8") as file:
            file.write("\n" + "".join(f"{rule}\n" for rule in needed))
