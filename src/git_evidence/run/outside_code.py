"""Finds the project's code that a check would take from another checkout than the tested one."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.git.other_checkouts import differing_paths, other_checkout_holding
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, ShellCommand, command, run_command
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import POLICY_FILE, Check
from git_evidence.run.job import Job
from git_evidence.runner.editable import (
    linked_node_packages,
    linked_python_folders,
    may_import_node,
    may_import_python,
    module_paths,
)
from git_evidence.runner.packages import python_path
from git_evidence.runner.toolchain import Toolchain
from git_evidence.runner.versions import is_installed

PYTHON, NODE, COMMAND = "Python", "Node", "the command"


class OutsidePath(NamedTuple):
    """A module, package or program in another checkout."""

    user: str  # PYTHON, NODE or COMMAND
    checkout: str  # that checkout's root
    path: str  # from that root


def outside_paths(repo: Repository, check: Check, tools: Toolchain) -> Iterator[OutsidePath]:
    """Yield what the check would take from the project's other worktrees and clones."""

    def checkout_of(path: str) -> str | None:
        return other_checkout_holding(repo, path, tools.root)

    used = [
        (COMMAND, os.path.realpath(path)) for path in tools.programs() if not is_installed(path)
    ]
    for python in tools.pythons() if may_import_python(check.run) else ():
        folders = linked_python_folders(python, tools)
        if folders := list(filter(checkout_of, folders)):
            modules = module_paths(python, folders, check.run, tools.cwd, tools.env)
            used += [(PYTHON, path) for path in modules]
    if may_import_node(check.run):
        used += [(NODE, path) for path in linked_node_packages(tools.cwd)]
    for user, path in used:
        if checkout := checkout_of(path):
            yield OutsidePath(user, checkout, os.path.relpath(path, checkout))


def outside_code_problem(
    repo: Repository, job: Job, outside: Sequence[OutsidePath], clean_copy: bool
) -> ProcessExit | None:
    """Return how the run ends if any of that code is not the tested tree's, and otherwise None."""
    for user, checkout in dict.fromkeys((item.user, item.checkout) for item in outside):
        paths = sorted(i.path for i in outside if (i.user, i.checkout) == (user, checkout))
        if differing := differing_paths(repo, job.target.tree, checkout, paths):
            reason = (
                f"{user} takes {join_truncated(differing)} from the checkout at {checkout},"
                " where it differs from the tested tree"
            )
            return ProcessExit(None, reason, hint=_hint(repo, job, user, paths, clean_copy))
    return None


def _hint(repo: Repository, job: Job, user: str, paths: Sequence[str], clean_copy: bool) -> Hint:
    if user == COMMAND:
        return Hint(advice="start this tree's own program, by a relative path")
    if clean_copy:
        lasting_fix = f"give the check a `setup` in {POLICY_FILE} that installs the copy"
    elif user == NODE:
        lasting_fix = "install the packages in this checkout, in a node_modules of its own"
    else:
        lasting_fix = "install this checkout (pip install -e .) in an environment of its own"
    if user == PYTHON and (rerun := _run_with_own_code_first(repo, job, paths, clean_copy)):
        return Hint(rerun, f"{lasting_fix}, or put its code first")
    return Hint(advice=lasting_fix)


def _run_with_own_code_first(
    repo: Repository, job: Job, modules: Sequence[str], clean_copy: bool
) -> ShellCommand | None:
    """Return the run with PYTHONPATH set to this worktree's folders, unless that cannot help."""
    check, target, env = job.check, job.target, repo.outside_env
    if not repo.has_worktree or "PYTHONPATH" in str(check.spec) or (clean_copy and target.dirty):
        return None
    own = [os.path.dirname(os.path.join(repo.root, module)) for module in modules]
    current = python_path(os.path.join(repo.root, check.dir), env)
    if (folders := list(dict.fromkeys([*own, *current]))) == current:
        return None
    commit = target.commit.id if target.commit and clean_copy else None
    run = run_command([check.name], commit, [] if check.name else ["--", *check.run])
    return command(ShellCommand(f"PYTHONPATH={command(os.pathsep.join(folders))}"), run)
