"""The worktree, and a clean copy on this machine."""

import os
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import Snapshot
from git_evidence.model.outcome import Ending
from git_evidence.model.policy import Check
from git_evidence.operations.sites.site import Site
from git_evidence.runner.environment import describe_environment, describe_host, this_machine
from git_evidence.runner.process import Sink, run_process
from git_evidence.runner.products import Watch
from git_evidence.runner.shell import resolve, succeeds_here
from git_evidence.runner.versions import Versions

if TYPE_CHECKING:
    from git_evidence.git.checkout import Checkout


class Local(Site):
    """`state` is a folder in which to keep the versions of tools."""

    def __init__(self, repo: Repository, root: str, state: str, reads_stdin: bool) -> None:
        self.root = root
        self.variables = repo.outside_env
        self._versions = os.path.join(state, "versions")
        self._reads_stdin = reads_stdin

    def succeeds(self, check: Check, argv: list[str]) -> bool:
        return succeeds_here(argv, self._env(check))

    def describe(self, check: Check, program: str, host_class: str) -> dict[str, Any]:
        cwd, env, machine = self._cwd(check), self._env(check), this_machine()
        versions = Versions(self._versions, self.root, cwd, env)
        return {
            "cwd": cwd,
            "host": describe_host(machine, host_class, resolve(program, cwd, env)),
            "environment": describe_environment(machine, self.root, check, env, versions.of),
        }

    def execute(
        self, check: Check, argv: Sequence[str], sinks: tuple[Sink, Sink], is_setup: bool
    ) -> Ending:
        stdin = self._reads_stdin and check.name is None
        return run_process(argv, self._cwd(check), self._env(check), sinks, check.timeout, stdin)

    def watch(self, patterns: list[str], any_change: bool) -> Watch:
        return Watch(self.root, patterns, any_change)

    def _cwd(self, check: Check) -> str:
        return os.path.realpath(os.path.join(self.root, check.dir))

    def _env(self, check: Check) -> dict[str, str]:
        return {**self.variables, **check.env}


class InWorktree(Local):
    """Checks that run side by side share one."""

    is_clean = False

    def __init__(self, repo: Repository, snapshot: Snapshot) -> None:
        super().__init__(repo, repo.root, repo.state_dir, reads_stdin=True)
        self._snapshot = snapshot
        self._one_at_a_time = threading.Lock()

    def since(self) -> tuple[list[str], list[str]]:
        with self._one_at_a_time:
            return self._snapshot.since()


class InCopy(Local):
    is_clean = True

    def __init__(self, checkout: "Checkout", state: str, reads_stdin: bool) -> None:
        super().__init__(checkout.source, checkout.folder, state, reads_stdin)
        self._checkout = checkout
        self._imports: dict[str, list[str]] = {}

    def since(self) -> tuple[list[str], list[str]]:
        return self._checkout.changed(), []

    def imports_from_worktree(self, check: Check) -> list[str]:
        from git_evidence.runner.editable import imports_from, python_for

        repo, cwd, env = self._checkout.source, self._cwd(check), self._env(check)
        if not (repo.has_worktree and (python := python_for(check.program, cwd, env))):
            return []
        if check.setup or check.definition not in self._imports:
            self._imports[check.definition] = imports_from(repo.root, python, cwd, env)
        return self._imports[check.definition]
