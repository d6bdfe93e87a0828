"""Asks git where the files went that a change took from their places."""

from git_evidence.git.command import split_z
from git_evidence.git.repository import Repository


def deleted_files(repo: Repository, old_tree: str, new_tree: str) -> dict[str, str | None]:
    """Return each path that only the old tree has, with its new path if git sees a rename."""
    options = ("-r", "-z", "--name-status", "--find-renames=50%", "-l0", "--diff-filter=DR")
    output = repo.git.run("diff-tree", *options, "--ignore-submodules=none", old_tree, new_tree)
    fields, deleted = iter(split_z(output)), {}
    for status in fields:
        path = next(fields)
        deleted[path] = next(fields) if status.startswith("R") else None
    return deleted
