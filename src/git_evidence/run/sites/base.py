"""The interface between a run and the place where its command executes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check, FilePatterns
from git_evidence.model.record_parts import Environment, Host, HostClass, Reads
from git_evidence.run.outside_code import OutsidePath
from git_evidence.runner.products import ProductWatcher
from git_evidence.system.process import OutputSink


class Console(NamedTuple):
    """The file descriptors that show a run's output, and the function that shows its warnings."""

    stdout: int
    stderr: int
    warn: Callable[[str], None]


class SiteDescription(NamedTuple):
    """The fields of a receipt that say where it ran."""

    cwd: str
    host: Host
    environment: Environment


class Site(ABC):
    """A checked-out tree in which commands can run."""

    root: str  # the tree's path, as the command sees it
    variables: Mapping[str, str]  # the environment that the command inherits, as far as known
    clean_copy: bool
    kept_folders: Sequence[str] = ()  # those that a standing copy has from earlier runs

    @property
    def problem(self) -> str | None:
        """Why the site's answers can no longer be trusted, such as a lost connection."""
        return None

    @abstractmethod
    def succeeds(self, check: Check, argv: list[str]) -> bool:
        """Return whether a silent probe exits with 0 in the check's environment."""

    @abstractmethod
    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        """Describe the machine and the tools with which the check would run now."""

    @abstractmethod
    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        """Run the check's command or its `setup`, sending stdout and stderr to the sinks."""

    @abstractmethod
    def watch(self, patterns: FilePatterns, any_change: bool) -> ProductWatcher:
        """Start watching for reports or outputs that match the patterns."""

    @abstractmethod
    def changes(self) -> tuple[list[str], list[str]]:
        """Return the tree's files that changed or vanished, and new files that outlast the run."""

    @abstractmethod
    def reads(self) -> Reads:
        """Return what the check and its `setup` read. Call it once, right after they have ended."""

    def fingerprint(self, check: Check) -> str | None:
        """Return a digest of the check's tools and packages, or None if they are not known."""
        return None

    def paths_in_other_checkouts(self, check: Check) -> list[OutsidePath]:
        """Return the code that the check would take from the project's other checkouts."""
        return []

    def worktree_paths_in_use(self, check: Check) -> list[str]:
        """Return the worktree's paths that the check may run in place of the clean copy's."""
        return []
