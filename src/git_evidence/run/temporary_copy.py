"""A clean copy in a temporary folder."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.run.job import Job
from git_evidence.system.scratch import scratch_folder


class TemporaryCopy(ExitStack):
    """Use it in a `with` block, which makes the folder and removes it."""

    def __init__(self, repo: Repository) -> None:
        super().__init__()
        self._repo = repo

    def __enter__(self) -> Self:
        worktree = self._repo.root if self._repo.has_worktree else None
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            if worktree and Path(scratch).is_relative_to(worktree):
                raise EvidenceError(
                    "temporary files go inside the worktree,"
                    " where a copy would see the files above it",
                    Hint(advice="set TMPDIR to a folder outside it"),
                )
            # Some tools take a project's name from its folder.
            name = os.path.basename(worktree or "") or "repository"
            self.folder = os.path.join(scratch, "copy", name)
            self.state_dir = os.path.join(scratch, "state")
            os.makedirs(self.folder)
            os.mkdir(self.state_dir)
            self._initial_entries = self._entries_above()
            checkout = CleanCopy(self._repo, self.folder, self.state_dir, worktree)
            self.checkout = stack.enter_context(checkout)
            self.push(stack.pop_all())
        return self

    def fill(self, job: Job) -> None:
        """Make the copy hold the job's tree, and nothing else."""
        for leftover in self._entries_above() - self._initial_entries:  # such as ../build
            self.checkout.discard(str(leftover))
        self.checkout.fill(job.target.tree, job.target.commit)
        self.require_paths_inside(job)

    def require_paths_inside(self, job: Job) -> None:
        """Raise if a symbolic link takes the check's folder, reports or outputs out of the copy."""
        for path in (job.check.dir, *job.check.products):
            resolved = Path(self.folder, path).resolve()
            if not os.path.isabs(path) and not resolved.is_relative_to(self.folder):
                raise EvidenceError(
                    f"{path} leads outside the clean copy",
                    Hint(advice="use a path inside it that crosses no link"),
                )

    def _entries_above(self) -> set[Path]:
        """Return what the two folders above the copy hold. Both are temporary."""
        return {path for parent in Path(self.folder).parents[:2] for path in parent.iterdir()}
