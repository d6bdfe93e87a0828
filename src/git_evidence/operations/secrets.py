"""Which uncommitted files may not leave this machine."""

import os
from collections.abc import Iterable, Sequence
from shlex import join, quote
from typing import TYPE_CHECKING

from git_evidence.git.objects import Commit, empty_tree, entry_at, require
from git_evidence.git.repository import Change, Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.leftovers import literally
from git_evidence.model.phrases import some
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import is_secret_file, settings_on_disk

if TYPE_CHECKING:
    from git_evidence.git.checkout import Checkout


def known_variables(
    repo: Repository, directory: str = ".", paths: Sequence[str] = ()
) -> list[tuple[str, str]]:
    """Those of the environment, and those that a check may read from a .env file."""
    from_files = settings_on_disk(repo.root, directory, paths) if repo.has_worktree else ()
    return [*repo.outside_env.items(), *from_files]


def changes_since(repo: Repository, commit: Commit | None, tree: str) -> list[Change]:
    return repo.diff(commit.tree if commit else empty_tree(tree), tree)


def secrets_in_blob(repo: Repository, redactor: Redactor, blob: str | None) -> set[bytes]:
    return redactor.secrets_in(require(repo.objects, blob).data) if blob else set()


def bringing_secrets(repo: Repository, redactor: Redactor, changes: Iterable[Change]) -> list[str]:
    """The files that gain one by these changes."""
    return [
        change.path
        for change in changes
        if not change.submodule
        and (secrets := secrets_in_blob(repo, redactor, change.new))
        and secrets - secrets_in_blob(repo, redactor, change.old)
    ]


def refuse_to_send_secrets(checkout: "Checkout", host: str) -> None:
    """What the commit holds has left the machine before, or is meant to."""
    redactor = Redactor(known_variables(checkout.source))
    committed: dict[str, Commit | None] = {}
    for prefix, part in checkout.parts():
        commit = part.commit
        if prefix:  # a repository that merely lies in the worktree is untracked as a whole
            above = max((start for start in committed if prefix.startswith(start)), key=len)
            parent, objects = committed[above], dict(checkout.parts())[above].source.objects
            is_known = parent and entry_at(objects, parent.tree, prefix[len(above) : -1])
            commit = commit if is_known else None
        committed[prefix] = commit
        changes = changes_since(part.source, commit, part.tree)
        named = [change.path for change in changes if change.new and is_secret_file(change.path)]
        if paths := sorted({*named, *bringing_secrets(part.source, redactor, changes)}):
            raise _refusal(host, part.source, prefix, paths)


def _refusal(host: str, repo: Repository, prefix: str, paths: list[str]) -> EvidenceError:
    rules = join(f"/{literally(path)}" for path in paths)
    exclude = quote(os.path.join(repo.common_dir, "info", "exclude"))
    names = some([prefix + path for path in paths], 20)
    return EvidenceError(
        f"nothing was sent to {host}: uncommitted files look secret: {names}",
        "commit what is no secret, and keep the rest untracked and ignored:"
        f" printf '%s\\n' {rules} >> {exclude}",
    )
