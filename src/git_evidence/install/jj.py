"""Warns that Jujutsu pushes past the hook."""

import os

from git_evidence.git.remote import default_push_remote
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, evidence


def ungated_push_warning(repo: Repository) -> str | None:
    """Return a warning if jj manages a worktree. It passes --no-verify to `git push`."""
    if not any(os.path.isdir(os.path.join(root, ".jj")) for root in repo.worktrees):
        return None
    push = evidence("push", "--force-with-lease", default_push_remote(repo) or "REMOTE", "BOOKMARK")
    return (
        "`jj git push` runs no hook, so it is not gated and publishes no evidence;"
        f" {Hint(push, 'use this instead')};"
        f" or guard the remote, with `{evidence('install', '--server')}` or a CI job"
    )
