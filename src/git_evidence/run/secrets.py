"""The secrets that this machine knows, and the uncommitted files that hold one."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from glob import escape, iglob
from itertools import filterfalse

from git_evidence.gate.subjects import Target
from git_evidence.git.checkout import CleanCopy
from git_evidence.git.excludes import command_to_ignore, escape_glob
from git_evidence.git.objects import Commit, entry_at, require_object, tree_of
from git_evidence.git.repository import FileChange, Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import join_truncated
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import MAX_ENV_FILE_BYTES, is_secret_file, parse_env_file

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
                variables += parse_env_file(file.read(MAX_ENV_FILE_BYTES))
    return variables


def secrets_in_blob(repo: Repository, find: Finder, blob: str | None) -> set[bytes]:
    return find(require_object(repo.objects, blob).data) if blob else set()


def bringing_secrets(repo: Repository, find: Finder, changes: Iterable[FileChange]) -> list[str]:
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
    if not (target.dirty and redactor.certain_values):
        return []

    def is_large(change: FileChange) -> bool:
        file = os.path.join(repo.git.cwd or ".", change.path)
        return os.path.isfile(file) and os.path.getsize(file) > SEARCHED

    changes = filterfalse(is_large, repo.diff(tree_of(target.commit, target.tree), target.tree))
    return bringing_secrets(
        repo, lambda data: {v for v in redactor.certain_values if v in data}, changes
    )


def refuse_to_send_secrets(checkout: CleanCopy, host: str) -> None:
    """What the commit holds has left the machine before, or is meant to."""
    redactor = Redactor(known_variables(checkout.source))
    committed: dict[str, Commit | None] = {}
    parts = dict(checkout.with_submodules())
    for prefix, part in parts.items():
        commit = part.commit
        if prefix:  # a repository that merely lies in the worktree is untracked as a whole
            above = max((start for start in committed if prefix.startswith(start)), key=len)
            parent, objects = committed[above], parts[above].source.objects
            is_known = parent and entry_at(objects, parent.tree, prefix[len(above) : -1])
            commit = commit if is_known else None
        committed[prefix] = commit
        changes = part.source.diff(tree_of(commit, part.tree), part.tree)
        named = [change.path for change in changes if change.new and is_secret_file(change.path)]
        if paths := sorted({*named, *bringing_secrets(part.source, redactor.secrets_in, changes)}):
            raise _refusal(host, part.source, prefix, paths)


def _refusal(host: str, repo: Repository, prefix: str, paths: list[str]) -> EvidenceError:
    ignore = command_to_ignore(repo, (f"/{escape_glob(path)}" for path in paths))
    names = join_truncated([prefix + path for path in paths], 20)
    return EvidenceError(
        f"nothing was sent to {host}: uncommitted files look secret: {names}",
        Hint(
            ignore,
            "commit what is no secret; take it out of a tracked file; and ignore an untracked one",
        ),
    )
