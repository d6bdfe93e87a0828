"""What a run needs of the place where it happens."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import (
    Environment,
    Host,
    HostClass,
)
from git_evidence.runner.products import ProductWatcher
from git_evidence.system.process import OutputSink


class Console(NamedTuple):
    """Where a run shows its two streams, and its warnings."""

    stdout: int
    stderr: int
    warn: Callable[[str], None]


class SiteDescription(NamedTuple):
    """The fields of a receipt that say where it ran."""

    cwd: str
    host: Host
    environment: Environment


class Site(ABC):
    root: str  # of the tree, as the command sees it
    variables: Mapping[str, str]  # those that the command inherits, as far as they are known
    clean_copy: bool

    @property
    def lost(self) -> str | None:
        """Why the site can no longer be believed."""
        return None

    @abstractmethod
    def succeeds(self, check: Check, argv: list[str]) -> bool: ...

    @abstractmethod
    def describe(self, check: Check, program: str, host_class: HostClass) -> SiteDescription:
        """A receipt's `cwd`, `host` and `environment`."""

    @abstractmethod
    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit: ...

    @abstractmethod
    def watch(self, patterns: list[str], any_change: bool) -> ProductWatcher: ...

    @abstractmethod
    def since(self) -> tuple[list[str], list[str]]:
        """The files of the tree that have changed or vanished, and new ones that will stay."""

    def uses_of_the_worktree(self, check: Check) -> list[str]:
        """The paths there that the check may run in place of the copy's."""
        return []
