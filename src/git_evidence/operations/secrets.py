"""Which uncommitted files may not leave this machine."""

import os
from shlex import join, quote
from typing import TYPE_CHECKING

from git_evidence.git.objects import empty_tree, require
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.leftovers import literally
from git_evidence.model.phrases import some
from git_evidence.runner.redact import Redactor
from git_evidence.runner.secret_files import is_secret_file

if TYPE_CHECKING:
    from git_evidence.git.checkout import Checkout


def secrets_in_blob(repo: Repository, redactor: Redactor, blob: str | None) -> set[bytes]:
    return redactor.secrets_in(require(repo.objects, blob).data) if blob else set()


def refuse_to_send_secrets(checkout: "Checkout", host: str) -> None:
    """What a commit holds has left the machine before, or is meant to."""
    redactor = Redactor(checkout.source.outside_env.items())
    for prefix, part in checkout.parts():
        repo, base = part.source, part.commit.tree if part.commit else empty_tree(part.tree)
        paths = [
            change.path
            for change in repo.diff(base, part.tree)
            if not (change.old or change.submodule)
            and (is_secret_file(change.path) or secrets_in_blob(repo, redactor, change.new))
        ]
        if paths:
            rules = join(f"/{literally(path)}" for path in paths)
            exclude = quote(os.path.join(repo.common_dir, "info", "exclude"))
            names = some([prefix + path for path in paths], 20)
            raise EvidenceError(
                f"nothing was sent to {host}: untracked files look secret: {names}",
                f"commit what is no secret, and keep the rest unstaged and ignored:"
                f" printf '%s\\n' {rules} >> {exclude}",
            )
