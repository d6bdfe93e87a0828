"""A copy in which a run does not count if its disk filled up, or if it was taken away meanwhile."""

import os
from collections.abc import Sequence
from contextlib import suppress

from git_evidence.model.errors import FREE_SPACE_HINT, EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.outcome import ProcessExit
from git_evidence.model.policy import Check
from git_evidence.run.copy_folder import CopyFolder
from git_evidence.run.sites.local import CopySite
from git_evidence.system.disk_space import DiskFullWatcher
from git_evidence.system.locks import open_folder
from git_evidence.system.process import OutputSink, ProcessLifetime

DISK_FULL = ProcessExit(None, "the disk of the copy is full", hint=FREE_SPACE_HINT)
COPY_DELETED = ProcessExit(
    None, "the copy was deleted during the run", hint=Hint(advice="run the command again")
)


class GuardedCopySite(CopySite):
    """Ends such a run as `unfinished`, since its exit code says nothing about the tree."""

    fault: ProcessExit | None = None  # once this is set, the copy must not be used again

    def __init__(
        self, place: CopyFolder, processes: ProcessLifetime, reads_stdin: bool, is_experiment: bool
    ) -> None:
        super().__init__(place, processes, reads_stdin, is_experiment)
        # While the folder is open, no other gets its inode.
        self._git_dir_status = os.fstat(place.enter_context(open_folder(self._repo.git_dir)))

    def require_repository_in_place(self) -> None:
        """Raise if the worktree has gone, or the repository whose objects the copy borrows."""
        with suppress(OSError):
            is_same = os.path.samestat(self._git_dir_status, os.stat(self._repo.git_dir))
            if is_same and (not self._worktree or os.path.isdir(self._worktree)):
                return
        raise EvidenceError(
            "the worktree was moved or deleted during the run",
            Hint(advice="run the command again where it is now"),
        )

    def execute(
        self,
        check: Check,
        argv: Sequence[str],
        sinks: tuple[OutputSink, OutputSink],
        is_setup: bool,
    ) -> ProcessExit:
        disk = DiskFullWatcher(self._state_dir)
        stdout, stderr = (sink._replace(feed=disk.reading(sink.feed)) for sink in sinks)
        process = super().execute(check, argv, (stdout, stderr), is_setup)
        self.require_repository_in_place()
        if not self._checkout.has_own_index():
            self.fault = COPY_DELETED
        elif disk.has_filled_up(has_failed=process.exit_code != 0):
            self.fault = DISK_FULL
        return self.processes.end(self.fault) if self.fault else process
