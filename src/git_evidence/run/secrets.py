"""The secrets that this machine knows, and the uncommitted files that hold one."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from glob import escape, iglob
from itertools import filterfalse

from git_evidence.git.objects import entry_at, require, tree_of
from git_evidence.git.repository import Change, Repository
from git_evidence.run.job import Target
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import LARGEST, is_secret_file, settings_in

SEARCHED = 8 << 20  # bytes

Finder = Callable[[bytes], set[bytes]]


def known_variables(
    repo: Repository, directory: str = ".", uncommitted: Sequence[str] = ()
) -> list[tuple[str, str]]:
    """Those of the environment, and those that a check may read from an uncommitted .env file."""
    variables = list(repo.outside_env.items())
    if not repo.has_worktree:
        return variables
    root, head = repo.root, repo.head()
    beside = (
        iglob(os.path.join(escape(folder), ".env*"), root_dir=root) for folder in {".", directory}
    )
    paths = (os.path.normpath(path) for found in beside for path in found)
    ignored = (p for p in paths if not (head and entry_at(repo.objects, head.tree, p)))
    for path in filter(is_secret_file, {*ignored, *uncommitted}):
        if os.path.isfile(file_path := os.path.join(root, path)):
            with suppress(OSError), open(file_path, "rb") as file:
                variables += settings_in(file.read(LARGEST))
    return variables


def secrets_in_blob(repo: Repository, find: Finder, blob: str | None) -> set[bytes]:
    return find(require(repo.objects, blob).data) if blob else set()


def bringing_secrets(repo: Repository, find: Finder, changes: Iterable[Change]) -> list[str]:
    """The files that gain one by these changes."""
    return [
        change.path
        for change in changes
        if not change.submodule
        and (secrets := secrets_in_blob(repo, find, change.new))
        and secrets - secrets_in_blob(repo, find, change.old)
    ]


def holding_known_values(repo: Repository, redactor: Redactor, target: Target) -> list[str]:
    """Every run pays for this, so it looks only for values, and not into large files."""
    if not (target.dirty and redactor.sure_values):
        return []

    def is_large(change: Change) -> bool:
        file = os.path.join(repo.git.cwd or ".", change.path)
        return os.path.isfile(file) and os.path.getsize(file) > SEARCHED

    changes = filterfalse(is_large, repo.diff(tree_of(target.commit, target.tree), target.tree))
    return bringing_secrets(
        repo, lambda data: {v for v in redactor.sure_values if v in data}, changes
    )
