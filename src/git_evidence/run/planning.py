"""From what `run` was asked, to its jobs."""

import os
from collections.abc import Iterator, Sequence
from shlex import join
from typing import NamedTuple

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.subjects import Target, subject_of, target_at
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import POLICY_FILE, Check, Policy, product_problem
from git_evidence.run.job import Job
from git_evidence.store.notes import Notes


class RunRequest(NamedTuple):
    names: Sequence[str] = ()  # with none and no command, every required check
    ad_hoc: Check | None = None
    timeout: float | None = None
    force: bool = False
    at_once: int = 1


def absolute_path(typed: str) -> str:
    """An absolute path may reach the worktree through a link, so its folder is resolved."""
    folder, name = os.path.split(os.path.abspath(typed))
    return os.path.join(os.path.realpath(folder) if os.path.isabs(typed) else folder, name)


def ad_hoc_check(
    repo: Repository, command: Sequence[str], junit: Sequence[str], outputs: Sequence[str]
) -> Check:
    """A command that was typed in the current directory."""
    root = repo.root if repo.has_worktree else os.getcwd()
    directory = os.path.relpath(os.getcwd(), root)

    def product(path: str) -> str:
        # A path inside the worktree has one spelling, however it was typed.
        whole = absolute_path(path)
        spelled = os.path.relpath(whole) if f"{whole}/".startswith(f"{root}/") else whole
        if problem := product_problem(directory, spelled):
            raise EvidenceError(f"'{path}' {problem}", "name the file that the command writes")
        return spelled

    reports, files = tuple(map(product, junit)), tuple(map(product, outputs))
    return Check(None, tuple(command), directory, junit=reports, outputs=files)


class Planner:
    def __init__(self, repo: Repository, notes: Notes, request: RunRequest) -> None:
        self._repo = repo
        self._request = request
        self._authority = DefaultBranch.as_fetched(repo, notes)
        self._in_force: tuple[Policy, Policy] | None = None

    def jobs(self, target: Target) -> list[Job]:
        request = self._request
        checks = [request.ad_hoc] if request.ad_hoc else _choose(target.policy, request.names)
        return [self.job(target, check) for check in checks]

    def job(self, target: Target, check: Check) -> Job:
        # Asked once for a stretch of one policy: it decides what is skipped, and no verdict.
        if self._in_force is None or self._in_force[0] != target.policy:
            merged = self._authority.once_merged(target.commit, target.policy)
            self._in_force = target.policy, merged
        if self._request.timeout:
            check = check._replace(timeout=self._request.timeout)
        return Job(target, check, subject_of(self._repo, check, target.tree), self._in_force[1])

    def jobs_in_a_range(self, commit: Commit) -> Iterator[Job]:
        """A commit may be older than some of the checks, or than the policy."""
        request, target = self._request, target_at(self._repo, commit)
        for check in [request.ad_hoc] if request.ad_hoc else target.policy.checks:
            if check.name in request.names or (check.required and not request.names):
                yield self.job(target, check)


def _choose(policy: Policy, names: Sequence[str]) -> list[Check]:
    if not policy.checks:
        unknown = f"there is no check '{names[0]}': " if names else ""
        raise EvidenceError(
            f"{unknown}no {POLICY_FILE} here names a check",
            f"git evidence run -- {join(names) or '<your test command>'}, or git evidence init",
        )
    if chosen := policy.named(names) or [check for check in policy.checks if check.required]:
        return chosen
    raise EvidenceError(
        f"no check in {POLICY_FILE} is required",
        f"name one: {join(['git', 'evidence', 'run', str(policy.checks[0].name)])}",
    )
