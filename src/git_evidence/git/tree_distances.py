"""Compares many trees with one tree, in one git process."""

from collections.abc import Iterable

from git_evidence.git.command import GitError, join_lines
from git_evidence.git.repository import Repository


def differing_paths(repo: Repository, trees: Iterable[str], other: str) -> dict[str, list[str]]:
    """Return, for each tree, the files in which it differs from `other`. A lost tree is omitted."""
    options = ("--stdin", "-r", "-z", "--no-renames", "--ignore-submodules=none")
    # Git would first read the whole index, for which it has no use here.
    git = repo.git.with_env(GIT_INDEX_FILE=f"{repo.index}.none")
    try:
        output = git.text("diff-tree", *options, stdin=join_lines(f"{t} {other}" for t in trees))
    except GitError:
        return {}
    found: dict[str, list[str]] = {}
    paths: list[str] = []
    fields = iter(output.split("\0"))
    for summary in fields:
        # Git repeats each line of its input before the first summary that belongs to it.
        for line in summary.splitlines():
            if line.startswith(":"):
                paths.append(next(fields))
            else:
                paths = found[line.split()[0]] = []
    return found
