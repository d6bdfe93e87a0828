"""Tells which files of a worktree git tracks or ignores."""

from git_evidence.git.command import Git, split_z
from git_evidence.git.repository import Repository


def is_tracked(repo: Repository, path: str) -> bool:
    """Return whether the index has this path, or a file below it."""
    return bool(repo.git.text_or_none("ls-files", "--", path))


def is_tracked_in_worktree(repo: Repository, root: str, path: str) -> bool:
    """Return whether the index of the worktree at `root` has this path."""
    git = Git(root, repo.outside_env)
    return bool(git.text_or_none("ls-files", "--", path))


def is_ignored(repo: Repository, path: str) -> bool:
    return bool(repo.git.text_or_none("check-ignore", "--", path))


def tree_files(repo: Repository, tree: str) -> list[str]:
    return split_z(repo.git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", tree))


def project_files(repo: Repository) -> list[str]:
    """List the tracked files, and the untracked ones that are not ignored."""
    return split_z(repo.git.run("ls-files", "-z", "--cached", "--others", "--exclude-standard"))


def ignored_paths(repo: Repository) -> list[str]:
    """List the worktree's ignored files. An ignored folder is one entry, which ends in a slash."""
    options = ("-z", "--others", "--ignored", "--directory", "--exclude-standard")
    return (repo.git.text_or_none("ls-files", *options) or "").split("\0")[:-1]
