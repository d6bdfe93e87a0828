"""What must still be true on this machine for an earlier pass to spare a run."""

import os

from git_evidence.git.repository import Repository
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.runner.capture import hash_file
from git_evidence.runner.products import find_files
from git_evidence.runner.toolchain import Toolchain


def current_fingerprint(repo: Repository, check: Check, clean_copy: bool) -> str:
    """Return the fingerprint of the tools that a run in the worktree, or in a copy, would have.

    What is installed inside a copy follows from its tree and its `setup`. So for a copy only the
    tools outside count, and they are looked for from a folder that holds no project.
    """
    env = {**repo.outside_env, **check.env}
    if not clean_copy:
        root = repo.root
    else:
        check, root = check._replace(dir="."), repo.state_dir
    return Toolchain(check, root, env, repo.state_dir, repo.set_permissions).fingerprint()


class SameTools:
    """Tells whether a pass had the tools that its check would have now.

    It looks at each check's tools once, so make a new one after anything has run.
    """

    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._fingerprints: dict[tuple[object, ...], str] = {}

    def __call__(self, check: Check, passed: Receipt) -> bool:
        folder = None if passed.clean_copy else check.dir
        if (key := (check.run, *check.env.items(), folder)) not in self._fingerprints:
            self._fingerprints[key] = current_fingerprint(self._repo, check, passed.clean_copy)
        return passed.fingerprint == self._fingerprints[key]


def outputs_on_disk(root: str, check: Check) -> dict[str, str | None]:
    """Return the SHA-256 of each output that the worktree holds; None if it cannot be read."""
    files = {
        path: os.path.join(root, path)
        for path in find_files(root, check.file_patterns(check.outputs))
    }
    return {
        path: hash_file(file) if os.access(file, os.R_OK) else None for path, file in files.items()
    }
