"""The sites on this machine: the worktree, and a clean copy."""

import os
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from git_evidence.git.objects import entry_at
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import Snapshot
from git_evidence.model.keeping import lies_in_kept
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check, FilePatterns
from git_evidence.model.record_parts import Environment, HostClass, Reads
from git_evidence.run.copy_folder import CopyFolder
from git_evidence.run.copy_reads import CopyReads
from git_evidence.run.file_modes import mode_mismatch
from git_evidence.run.outside_code import OutsidePath, outside_paths
from git_evidence.run.sites.base import Site, SiteDescription
from git_evidence.run.skipping import current_fingerprint
from git_evidence.run.untracked_files import run_watching_git
from git_evidence.runner.editable import linked_python_folders
from git_evidence.runner.environment import describe_environment, describe_host
from git_evidence.runner.path_rewriting import PathRewriter
from git_evidence.runner.products import ProductWatcher
from git_evidence.runner.shell import find_program, succeeds_locally
from git_evidence.runner.toolchain import Toolchain
from git_evidence.runner.versions import file_stamp
from git_evidence.system.identity import this_machine
from git_evidence.system.process import OutputSink, ProcessLifetime, run_process

WORKTREE_VARIABLE = "GIT_EVIDENCE_WORKTREE"


class LocalSite(Site):
    """A folder on this machine. The versions of tools are cached in `state_dir`."""

    def __init__(self, repo: Repository, root: str, state_dir: str, reads_stdin: bool) -> None:
        self.root = root
        self.variables = {k: v for k, v in repo.outside_env.items() if k != WORKTREE_VARIABLE}
        if repo.has_worktree:
            self.variables[WORKTREE_VARIABLE] = repo.root
        self._repo = repo
        self._state_dir = state_dir
        self._reads_stdin = reads_stdin

    def succeeds(self, check: Check, argv: list[str]) -> bool:
        return succeeds_locally(argv, self._env(check))

    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        cwd, env, machine = self._cwd(check), self._env(check), this_machine()
        tools = self._tools(check)
        environment = describe_environment(
            machine, self.root, check, env, tools.versions.version_of
        )
        return SiteDescription(
            cwd,
            describe_host(machine, host_class, find_program(program, cwd, env)),
            Environment.from_json(environment.json | tools.details().json),
        )

    def fingerprint(self, check: Check) -> str:
        return current_fingerprint(self._repo, check, self.clean_copy)

    def paths_in_other_checkouts(self, check: Check) -> list[OutsidePath]:
        return list(outside_paths(self._repo, check, self._tools(check)))

    def watch(self, patterns: FilePatterns, any_change: bool) -> ProductWatcher:
        return ProductWatcher(self.root, patterns, any_change)

    def _run(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        extra_variables: Mapping[str, str] = {},
        lifetime: ProcessLifetime | None = None,
    ) -> ProcessExit:
        cwd, env = self._cwd(check), {**self._env(check), **extra_variables}
        reads_stdin = self._reads_stdin and not check.name  # only an ad-hoc command does
        return run_process(argv, cwd, env, sinks, check.timeout, reads_stdin, lifetime)

    def _tools(self, check: Check) -> Toolchain:
        env = self._env(check)
        return Toolchain(check, self.root, env, self._state_dir, self._repo.set_permissions)

    def _cwd(self, check: Check) -> str:
        return os.path.realpath(os.path.join(self.root, check.dir))

    def _env(self, check: Check) -> dict[str, str]:
        return {**self.variables, **check.env}


class WorktreeSite(LocalSite):
    """The user's worktree. Checks that run in parallel share one instance."""

    clean_copy = False

    def __init__(self, repo: Repository, snapshot: Snapshot) -> None:
        super().__init__(repo, repo.root, repo.state_dir, reads_stdin=True)
        self._snapshot = snapshot
        self._snapshot_lock = threading.Lock()
        self._head = head = repo.head()
        self._is_committed = head is not None and head.tree == snapshot.tree
        self._index_stamp = file_stamp(repo.index)
        self._has_same_files = False  # as the snapshot, when the last run ended

    @property
    def is_unchanged(self) -> bool:
        """Whether the last run left the files, HEAD and the index as the snapshot found them."""
        has_same_index = file_stamp(self._repo.index) == self._index_stamp
        return self._has_same_files and has_same_index and self._repo.head() == self._head

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        mismatch = mode_mismatch(
            self._snapshot, self.root, check, self._env(check), self._is_committed
        )
        run = partial(self._run, check, argv, sinks)
        return mismatch or run_watching_git(run, self.root, check, self._snapshot.untracked_paths)

    def changes(self) -> tuple[list[str], list[str]]:
        with self._snapshot_lock:
            changed, created = self._snapshot.changes_since()
            self._has_same_files = not (changed or created or self._snapshot.absent_count)
            return changed, created

    def reads(self) -> Reads:
        return Reads(unobserved="it ran in the worktree")


class CopySite(LocalSite):
    """A clean copy on this machine.

    With `redirects_imports`, Python imports from the copy what an editable install would have it
    import from the worktree.
    """

    clean_copy = True

    def __init__(
        self,
        place: CopyFolder,
        processes: ProcessLifetime,
        reads_stdin: bool,
        redirects_imports: bool,
    ) -> None:
        self._checkout = checkout = place.checkout
        super().__init__(checkout.source, checkout.folder, str(place.state_dir), reads_stdin)
        self.observed = CopyReads(place)
        self._worktree = checkout.source.root if checkout.source.has_worktree else None
        self._worktree_imports: dict[str, list[str]] = {}  # by the check's definition
        self._redirects_imports = redirects_imports
        # Closing this ends the processes left running. Those of `setup` stay for the check,
        # but none may live until the next run in this copy.
        self.processes = processes
        self.keep_patterns: Sequence[str] = ()  # those of the check that is about to run
        self.changed_paths: list[str] = []  # by the last run, also outside its inputs

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        self.observed.start()
        self._checkout.mark_in_use()
        if self._worktree:
            stdout, stderr = (
                sink._replace(for_display=PathRewriter(self.root, self._worktree)) for sink in sinks
            )
            sinks = stdout, stderr
        process = self._run(check, argv, sinks, lifetime=self.processes)
        if not is_setup or process.exit_code != 0:
            return self.processes.end(process)
        return process

    def changes(self) -> tuple[list[str], list[str]]:
        self.changed_paths = self._checkout.changed_files()
        return self.changed_paths, []

    def reads(self) -> Reads:
        return self.observed.finish()

    def worktree_paths_in_use(self, check: Check) -> list[str]:
        if not self._worktree:
            return []
        tools = self._tools(check)
        if check.setup or check.definition not in self._worktree_imports:
            roots = [self._worktree, *self._checkout.source.worktrees]
            paths = {
                _relative_to_innermost(roots, folder)
                for python in tools.pythons()
                for folder in linked_python_folders(python, tools)
            }
            self._worktree_imports[check.definition] = sorted(filter(None, paths))
        program = self._path_in_tree(find_program(check.program, tools.cwd, tools.env) or "")
        return [*self._worktree_imports[check.definition], *([program] if program else [])]

    def _env(self, check: Check) -> dict[str, str]:
        """Return the environment, with the project's folders in search paths moved to the copy.

        A tool such as direnv puts them there. So does activating a virtual environment, which
        `setup` must leave alone if the copy keeps one of its own.
        """
        env = super()._env(check)
        if self._kept_counterpart(env.get("VIRTUAL_ENV", "")):
            del env["VIRTUAL_ENV"]
        for name in env.keys() & {"PATH", "PYTHONPATH"}:
            env[name] = os.pathsep.join(map(self._move_to_copy, env[name].split(os.pathsep)))
        if self._redirects_imports and (imports := self._worktree_imports.get(check.definition)):
            # An editable install also names the project's root. Use that only if it names no more.
            folders = [path for path in imports if path != "."] or imports
            in_copy = [os.path.join(self.root, folder) for folder in folders]
            env["PYTHONPATH"] = os.pathsep.join(filter(None, [*in_copy, env.get("PYTHONPATH")]))
        return env

    def _move_to_copy(self, path: str) -> str:
        """Return the copy's counterpart of a path in the worktree, and any other path unchanged."""
        if not path.startswith(self._worktree or ""):
            return path
        relative = self._path_in_tree(path) or self._kept_counterpart(path)
        return os.path.join(self.root, relative) if relative else path

    def _kept_counterpart(self, path: str) -> str | None:
        """Return the path relative to the worktree, if it lies in a folder that the copy keeps."""
        if not (self._worktree and Path(path).is_relative_to(self._worktree)):
            return None
        relative = os.path.relpath(path, self._worktree)
        return relative if lies_in_kept(self.keep_patterns, relative) else None

    def _path_in_tree(self, path: str) -> str | None:
        """Return the path relative to the worktree, if it lies there and the copy has it too."""
        if not (self._worktree and Path(path).is_relative_to(self._worktree)):
            return None
        relative = os.path.relpath(path, self._worktree)
        entry = entry_at(self._checkout.source.objects, self._checkout.tree, relative)
        return relative if entry or relative == "." else None


def _relative_to_innermost(roots: Sequence[str], path: str) -> str | None:
    """Return the path relative to the innermost root that holds it, or None if none does."""
    enclosing = [root for root in roots if Path(path).is_relative_to(root)]
    return os.path.relpath(path, max(enclosing, key=len)) if enclosing else None
