"""Keeps uncommitted secrets from going to another host."""

from git_evidence.git.checkout import Checkout
from git_evidence.git.excludes import command_to_ignore
from git_evidence.git.leftovers import literally
from git_evidence.git.objects import Commit, entry_at, tree_of
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import some
from git_evidence.run.secrets import bringing_secrets, known_variables
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import is_secret_file


def refuse_to_send_secrets(checkout: Checkout, host: str) -> None:
    """What the commit holds has left the machine before, or is meant to."""
    redactor = Redactor(known_variables(checkout.source))
    committed: dict[str, Commit | None] = {}
    parts = dict(checkout.parts())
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
    ignore = command_to_ignore(repo, (f"/{literally(path)}" for path in paths))
    names = some([prefix + path for path in paths], 20)
    return EvidenceError(
        f"nothing was sent to {host}: uncommitted files look secret: {names}",
        "commit what is no secret; take it out of a tracked file; and ignore an untracked one:"
        f" {ignore}",
    )
