"""Turns what `run` was asked for into jobs."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import Target, subject_of, target_at
from git_evidence.git.command import GitError
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import staged_tree
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import YOUR_TEST_COMMAND, Hint, evidence, git, run_command
from git_evidence.model.policy import POLICY_FILE, Check, Policy, product_problem
from git_evidence.run.job import Job
from git_evidence.runner.arguments import takes_arguments


class RunRequest(NamedTuple):
    """Which checks to run. With no names and no ad-hoc command, that is every required check."""

    names: Sequence[str] = ()
    ad_hoc: Check | None = None
    timeout: float | None = None
    force: bool = False  # whether to run a check that has passed already
    at_once: int = 1
    fail_fast: bool = False  # whether to start nothing more once a check has not passed
    explains: bool = False  # whether to say why each check runs
    dry_run: bool = False  # whether to run nothing, and only return the plan
    arguments: Sequence[str] = ()  # to add to the one named check, for a narrower run


def absolute_path(typed: str) -> str:
    """Return the absolute path for one that the user typed.

    One that is absolute already may reach the worktree through a link, so its folder is resolved.
    """
    folder, name = os.path.split(os.path.abspath(typed))
    return os.path.join(os.path.realpath(folder) if os.path.isabs(typed) else folder, name)


def ad_hoc_check(
    repo: Repository | None, command: Sequence[str], junit: Sequence[str], outputs: Sequence[str]
) -> Check:
    """Return the check for a command that was typed in the current directory."""
    root = repo.root if repo and repo.has_worktree else os.getcwd()
    directory = os.path.relpath(os.getcwd(), root)

    def product(typed: str) -> str:
        # A path inside the worktree has one spelling, however it was typed.
        absolute = absolute_path(typed)
        path = os.path.relpath(absolute) if f"{absolute}/".startswith(f"{root}/") else absolute
        if problem := product_problem(directory, path):
            hint = Hint(advice="name the file that the command writes")
            raise EvidenceError(f"'{typed}' {problem}", hint)
        return path

    reports, files = tuple(map(product, junit)), tuple(map(product, outputs))
    return Check(None, tuple(command), directory, junit=reports, outputs=files)


class Planner:
    """Makes the jobs for one request."""

    def __init__(self, repo: Repository, request: RunRequest) -> None:
        self._repo = repo
        self._request = request
        self._default_branch = fetched_default_branch(repo, "HEAD")

    def jobs(self, target: Target) -> list[Job]:
        request = self._request
        checks = [request.ad_hoc] if request.ad_hoc else _choose(target.policy, request.names)
        return [self.job(target, self._with_arguments(target, check)) for check in checks]

    def _with_arguments(self, target: Target, check: Check) -> Check:
        if not (arguments := self._request.arguments):
            return check
        target.policy.check_named(self._request.names[0])  # raises for a stanza of several checks
        if not takes_arguments(check.run):
            raise EvidenceError(
                f"checks.{check.name}.run is no simple command, so it must say where arguments go",
                Hint(advice=f'in {POLICY_FILE}, write "$@" after the program that takes them'),
            )
        return check.with_arguments(arguments)

    def job(self, target: Target, check: Check) -> Job:
        if timeout := self._request.timeout:
            tables = tuple(table._replace(timeout=timeout) for table in check.needed_tables)
            check = check._replace(timeout=timeout, needed_tables=tables)
        for needed in check.needed:  # raises now, and not once other jobs have run
            subject_of(self._repo, needed, target.tree)
        return Job(target, check, subject_of(self._repo, check, target.tree), self._default_branch)

    def jobs_in_a_range(self, commit: Commit) -> Iterator[Job]:
        """Yield the requested jobs that the commit has. It may be older than some of the checks."""
        request, target = self._request, target_at(self._repo, commit)
        for check in [request.ad_hoc] if request.ad_hoc else target.policy.checks:
            if any(map(check.is_named, request.names)) or (check.required and not request.names):
                yield self.job(target, self._with_arguments(target, check))


def staged_target(repo: Repository) -> Target:
    """Return the tree that `git commit` would commit now."""
    if not repo.has_worktree:
        raise EvidenceError("a bare repository has no index", Hint(run_command(commit="HEAD")))
    try:
        tree = staged_tree(repo)
    except GitError as error:
        has_conflicts = "unmerged" in error.message
        problem = "it has conflicts" if has_conflicts else error.message
        raise EvidenceError(f"cannot test the index: {problem}", Hint(git("status"))) from None
    head, policy = repo.head(), policy_of(repo, tree)
    if policy is None and repo.id_on_disk(POLICY_FILE):
        raise EvidenceError(f"{POLICY_FILE} is not staged", Hint(git("add", f":/{POLICY_FILE}")))
    changes = repo.diff(head.tree, tree) if head else []
    return Target(head, tree, policy or Policy(), [change.path for change in changes])


def _choose(policy: Policy, names: Sequence[str]) -> list[Check]:
    """Return the named checks, or else the required ones. Raises if that leaves none."""
    if not policy.checks:
        unknown = f"there is no check '{names[0]}': " if names else ""
        ad_hoc = run_command(options=["--", *(names or [YOUR_TEST_COMMAND])])
        raise EvidenceError(
            f"{unknown}no {POLICY_FILE} here names a check",
            Hint(ad_hoc, f"write one with {evidence('init')}, or"),
        )
    if chosen := policy.checks_named(names) or [check for check in policy.checks if check.required]:
        return chosen
    raise EvidenceError(
        f"no check in {POLICY_FILE} is required",
        Hint(run_command([policy.checks[0].name]), "name one"),
    )
