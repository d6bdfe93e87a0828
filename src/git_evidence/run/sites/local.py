"""The worktree, and a clean copy on this machine."""

import os
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from git_evidence.git.objects import entry_at
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import Snapshot
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import (
    HostClass,
)
from git_evidence.run.sites.base import Site, SiteDescription
from git_evidence.runner.environment import describe_environment, describe_host
from git_evidence.runner.products import ProductWatcher
from git_evidence.runner.shell import find_program, succeeds_locally
from git_evidence.runner.versions import ToolVersions
from git_evidence.system.identity import this_machine
from git_evidence.system.process import OutputSink, run_process

if TYPE_CHECKING:
    from git_evidence.git.checkout import CleanCopy


class Local(Site):
    """`state` is a folder in which to keep the versions of tools."""

    def __init__(self, repo: Repository, root: str, state: str, reads_stdin: bool) -> None:
        self.root = root
        self.variables = repo.outside_env
        self._versions = os.path.join(state, "versions")
        self._reads_stdin = reads_stdin

    def succeeds(self, check: Check, argv: list[str]) -> bool:
        return succeeds_locally(argv, self._env(check))

    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        cwd, env, machine = self._cwd(check), self._env(check), this_machine()
        versions = ToolVersions(self._versions, self.root, cwd, env)
        return SiteDescription(
            cwd,
            describe_host(machine, host_class, find_program(program, cwd, env)),
            describe_environment(machine, self.root, check, env, versions.version_of),
        )

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        return self._run(check, argv, sinks)

    def watch(self, patterns: list[str], any_change: bool) -> ProductWatcher:
        return ProductWatcher(self.root, patterns, any_change)

    def _run(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        lifetime: ExitStack | None = None,
    ) -> ProcessExit:
        cwd, env, stdin = self._cwd(check), self._env(check), self._reads_stdin and not check.name
        return run_process(argv, cwd, env, sinks, check.timeout, stdin, lifetime)

    def _cwd(self, check: Check) -> str:
        return os.path.realpath(os.path.join(self.root, check.dir))

    def _env(self, check: Check) -> dict[str, str]:
        return {**self.variables, **check.env}


class InWorktree(Local):
    """Checks that run side by side share one."""

    clean_copy = False

    def __init__(self, repo: Repository, snapshot: Snapshot) -> None:
        super().__init__(repo, repo.root, repo.state_dir, reads_stdin=True)
        self._snapshot = snapshot
        self._one_at_a_time = threading.Lock()

    def since(self) -> tuple[list[str], list[str]]:
        with self._one_at_a_time:
            return self._snapshot.changes_since()


class InCopy(Local):
    clean_copy = True

    def __init__(
        self, checkout: "CleanCopy", state: str, reads_stdin: bool, goes_first: bool
    ) -> None:
        super().__init__(checkout.source, checkout.folder, state, reads_stdin)
        self._checkout = checkout
        self._worktree = checkout.source.root if checkout.source.has_worktree else None
        self._imports: dict[str, list[str]] = {}
        self._goes_first = goes_first
        #: What `setup` starts serves the check. Nothing may reach the next run in this copy.
        self.processes = ExitStack()

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        self._checkout.mark_in_use()
        ending = self._run(check, argv, sinks, self.processes)
        if not is_setup or ending.exit_code != 0:
            self.processes.close()
        return ending

    def since(self) -> tuple[list[str], list[str]]:
        return self._checkout.changed_files(), []

    def uses_of_the_worktree(self, check: Check) -> list[str]:
        from git_evidence.runner.editable import imported_worktree_folders, pythons_used_by

        if not self._worktree:
            return []
        cwd, env = self._cwd(check), self._env(check)
        if check.setup or check.definition not in self._imports:
            roots = [self._worktree, *self._checkout.source.worktrees]
            each = (imported_worktree_folders(roots, one, cwd, env) for one in pythons_used_by(check.run, cwd, env))
            self._imports[check.definition] = sorted({path for paths in each for path in paths})
        program = self._tracked(find_program(check.program, cwd, env) or "")
        return [*self._imports[check.definition], *([program] if program else [])]

    def _env(self, check: Check) -> dict[str, str]:
        """A folder of the project that is on PATH, as with direnv, is the copy's."""
        env = super()._env(check)
        if "PATH" in env:
            folders = ((one, self._tracked(one)) for one in env["PATH"].split(os.pathsep))
            moved = (os.path.join(self.root, own) if own else one for one, own in folders)
            env["PATH"] = os.pathsep.join(moved)
        if self._goes_first and (imports := self._imports.get(check.definition)):
            # An editable install also names its project, which counts only if it names no more.
            own = [os.path.join(self.root, p) for p in [p for p in imports if p != "."] or imports]
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*own, env.get("PYTHONPATH")]))
        return env

    def _tracked(self, path: str) -> str | None:
        """From the root, if it lies in the worktree and the copy has it too."""
        if not (self._worktree and Path(path).is_relative_to(self._worktree)):
            return None
        own = os.path.relpath(path, self._worktree)
        in_the_tree = entry_at(self._checkout.source.objects, self._checkout.tree, own)
        return own if in_the_tree or own == "." else None
