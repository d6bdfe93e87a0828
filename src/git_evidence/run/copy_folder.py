"""The folder around a standing or a temporary copy: its checkout, and its private files."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.policy import Check
from git_evidence.run.job import Job
from git_evidence.run.standing_copies import LOCK, OWNER
from git_evidence.system.folders import discard, ensure_folder, remove_path, remove_unless_file
from git_evidence.system.scratch import LOCK_FILE, scratch_folder

# The parent of the checkout, what lasts between runs, and what only this process needs.
COPY, STATE, TEMP = "copy", "state", "tmp"


class CopyFolder(ExitStack):
    """Lays out `folder`, which only this process may be using, and mends it where it is damaged."""

    def __init__(self, repo: Repository, folder: str) -> None:
        super().__init__()
        worktree = repo.root if repo.has_worktree else None
        if worktree and Path(folder).is_relative_to(worktree):
            raise EvidenceError(
                "temporary files go inside the worktree, where a copy would see the files above it",
                Hint(advice="set TMPDIR to a folder outside it"),
            )
        self._folder = folder
        self.state_dir = Path(folder, STATE)
        self.temp_dir = os.path.join(folder, TEMP)
        # Some tools take a project's name from its folder.
        root = os.path.join(folder, COPY, os.path.basename(worktree or "") or "repository")
        remove_path(self.temp_dir)
        self.callback(remove_path, self.temp_dir)
        for path in (self.temp_dir, str(self.state_dir), os.path.dirname(root)):
            ensure_folder(path)
        ensure_folder(versions := os.path.join(self.state_dir, "versions"))
        for name in os.listdir(versions):
            remove_unless_file(os.path.join(versions, name))
        self.checkout = self.enter_context(
            CleanCopy(repo, root, self.state_dir / "checkout", self.temp_dir, worktree)
        )

    def fill(self, job: Job) -> None:
        """Check out the job's tree, and remove what runs have made beside it, such as ../build."""
        parent, name = os.path.split(self.checkout.folder)
        own_entries = {self._folder: {COPY, STATE, TEMP, LOCK, OWNER, LOCK_FILE}, parent: {name}}
        for folder, own in own_entries.items():
            for leftover in set(os.listdir(folder)) - own:
                discard(os.path.join(folder, leftover), self.temp_dir)
        self.checkout.fill(job.target.tree, job.target.commit)

    def check_paths(self, check: Check, makes_dir: bool = False) -> None:
        """Raise if a symbolic link takes the check's folder, reports or outputs out of the copy.

        With `makes_dir`, its folder is created, since frozen files may include none in it.
        """
        root = self.checkout.folder
        for path in (check.dir, *check.products):
            if not os.path.isabs(path) and not Path(root, path).resolve().is_relative_to(root):
                raise EvidenceError(
                    f"{path} leads outside the clean copy",
                    Hint(advice="use a path inside it that crosses no link"),
                )
        if makes_dir:
            os.makedirs(os.path.join(root, check.dir), exist_ok=True)


@contextmanager
def open_temporary_copy(repo: Repository) -> Iterator[CopyFolder]:
    with scratch_folder() as folder, CopyFolder(repo, folder) as copy:
        yield copy
