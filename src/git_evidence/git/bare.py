"""Opens a bare repository that git, under `safe.bareRepository=explicit`, will not find by itself.

That setting guards against a bare repository that arrives in a clone, as ordinary files: its
settings could run any program. So one that lies inside another repository stays refused.
"""

import os

from git_evidence.git.command import Git, GitError
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand


def with_explicit_git_dir(git: Git) -> Git:
    """Return a `Git` that names the bare repository of its folder. Raises if that is not safe."""
    # Unlike --git-dir, this search still refuses a repository that another user owns.
    searching = git.with_options("-c", "safe.bareRepository=all")
    git_dir = searching.text("rev-parse", "--absolute-git-dir")
    if _is_in_a_repository(searching._replace(cwd=os.path.dirname(git_dir))):
        typed = hints.git("-C", git_dir, "--bare", "evidence", ShellCommand("<command>"))
        raise EvidenceError(
            f"safe.bareRepository is 'explicit', and {git_dir} lies inside another repository",
            Hint(typed, "if you trust its settings, name it"),
        )
    # Git sets the second variable too when it finds a bare repository.
    return git.with_env(GIT_DIR=git_dir, GIT_IMPLICIT_WORK_TREE="0")


def _is_in_a_repository(git: Git) -> bool:
    """Return whether git finds a repository from its folder, even one that it refuses to open."""
    try:
        git.with_env(GIT_DISCOVERY_ACROSS_FILESYSTEM="1").run("rev-parse", "--git-dir")
    except GitError as error:
        return "not a git repository (or any" not in error.message
    return True
