"""Finds the secrets that this machine knows, and the uncommitted files that hold them."""

import glob
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import TYPE_CHECKING

from git_evidence.gate.subjects import Target
from git_evidence.git.excludes import command_to_ignore, escape_glob
from git_evidence.git.objects import Commit, entry_at, require_object, tree_of
from git_evidence.git.repository import FileChange, Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.phrases import join_truncated
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import MAX_ENV_FILE_BYTES, is_secret_file, parse_env_file

if TYPE_CHECKING:  # spares the agents' hook, which stores a reply and makes no copy
    from git_evidence.git.checkout import CleanCopy

MAX_SEARCHED_BYTES = 8 << 20  # of a file that every run searches

SecretFinder = Callable[[bytes], set[bytes]]


def known_variables(
    repo: Repository, directory: str = ".", uncommitted: Sequence[str] = ()
) -> list[tuple[str, str]]:
    """Return the environment's variables, and those in uncommitted secret files such as .env.

    Ignored .env files are looked for at the root and in `directory`, where a check may read them.
    """
    variables = list(repo.outside_env.items())
    if not repo.has_worktree:
        return variables
    root, head = repo.root, repo.head()
    env_files = (
        os.path.normpath(path)
        for folder in {".", directory}
        for path in glob.iglob(os.path.join(glob.escape(folder), ".env*"), root_dir=root)
    )
    untracked = (
        path for path in env_files if not (head and entry_at(repo.objects, head.tree, path))
    )
    for path in filter(is_secret_file, {*untracked, *uncommitted}):
        if os.path.isfile(full_path := os.path.join(root, path)):
            with suppress(OSError), open(full_path, "rb") as file:
                variables += parse_env_file(file.read(MAX_ENV_FILE_BYTES))
    return variables


def secrets_in_blob(repo: Repository, find: SecretFinder, blob: str | None) -> set[bytes]:
    return find(require_object(repo.objects, blob).data) if blob else set()


def paths_with_known_secrets(repo: Repository, redactor: Redactor, target: Target) -> list[str]:
    """Return the files whose uncommitted changes add the value of a secret variable.

    Every run pays for this search, so it skips large files and the patterns for tokens.
    """
    if not (target.dirty and redactor.certain_values):
        return []

    def is_large(change: FileChange) -> bool:
        file = os.path.join(repo.git.cwd or ".", change.path)
        return os.path.isfile(file) and os.path.getsize(file) > MAX_SEARCHED_BYTES

    def find_values(data: bytes) -> set[bytes]:
        return {value for value in redactor.certain_values if value in data}

    changes = repo.diff(tree_of(target.commit, target.tree), target.tree)
    return _paths_gaining_secrets(repo, find_values, filterfalse(is_large, changes))


def refuse_to_send_secrets(checkout: "CleanCopy", host: str) -> None:
    """Raise if an uncommitted file in the copy or in a submodule looks secret.

    Committed files are not searched: they have left the machine before, or are meant to.
    """
    redactor = Redactor(known_variables(checkout.source))
    copies = dict(checkout.with_submodules())
    bases: dict[str, Commit | None] = {}  # by prefix, the commit whose files count as committed
    for prefix, copy in copies.items():
        base = copy.commit
        if prefix:  # a nested repository that is no submodule is untracked as a whole
            parent = max((other for other in bases if prefix.startswith(other)), key=len)
            parent_base, objects = bases[parent], copies[parent].source.objects
            if not (parent_base and entry_at(objects, parent_base.tree, prefix[len(parent) : -1])):
                base = None
        bases[prefix] = base
        changes = copy.source.diff(tree_of(base, copy.tree), copy.tree)
        by_name = [change.path for change in changes if change.new and is_secret_file(change.path)]
        by_content = _paths_gaining_secrets(copy.source, redactor.secrets_in, changes)
        if paths := sorted({*by_name, *by_content}):
            raise _secret_files_error(host, copy.source, prefix, paths)


def _paths_gaining_secrets(
    repo: Repository, find: SecretFinder, changes: Iterable[FileChange]
) -> list[str]:
    """Return the paths whose new content has a secret that their old content lacks."""
    return [
        change.path
        for change in changes
        if not change.submodule
        and (secrets := secrets_in_blob(repo, find, change.new))
        and secrets - secrets_in_blob(repo, find, change.old)
    ]


def _secret_files_error(
    host: str, repo: Repository, prefix: str, paths: list[str]
) -> EvidenceError:
    names = join_truncated([prefix + path for path in paths], 20)
    return EvidenceError(
        f"nothing was sent to {host}: uncommitted files look secret: {names}",
        Hint(
            command_to_ignore(repo, (f"/{escape_glob(path)}" for path in paths)),
            "commit what is no secret; take it out of a tracked file; and ignore an untracked one",
        ),
    )
