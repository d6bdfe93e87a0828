"""Points git at a hooks folder of ours, whose hooks forward to the folder in use.

This is for a folder that we must not edit: one that other repositories share, that is part of
the worktree, or that husky writes anew on every `npm install`. The setting lives in an included
file, which outranks the repository's own `core.hooksPath` and leaves it as it is.
"""

import os
from pathlib import Path

from git_evidence.git.repository import Repository
from git_evidence.operations.chain import EARLIER_HOOK
from git_evidence.operations.install import shims
from git_evidence.operations.install.edits import Edits

INCLUDE = "evidence/hooks.config"
ALWAYS = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-auto-gc"),
)
# These run so often, or change so much by being there at all, that only real ones are forwarded.
IF_PRESENT = (
    *("reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"),
    *("pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)


def install(repo: Repository, edits: Edits) -> Path:
    """Gives the path of the hook."""
    state, forward = Path(repo.state_dir), shims.script("forward")
    folder = state / "hooks"
    present = [name for name in IF_PRESENT if Path(repo.hooks_dir, name).exists()]
    for name in (*ALWAYS, *present, EARLIER_HOOK):
        edits.script(folder / name, forward)
    edits.script(folder / "pre-push", shims.pre_push())

    absolute = _setting(str(folder))
    if os.path.basename(repo.common_dir) == ".git":
        # A relative path survives a move of the repository; linked worktrees need the full one.
        linked = '[includeIf "gitdir:**/.git/worktrees/*"]\n\tpath = worktrees.config\n'
        edits.append(state / "worktrees.config", absolute)
        edits.append(state / "hooks.config", _setting(".git/evidence/hooks") + linked)
    else:
        edits.append(state / "hooks.config", absolute)
    edits.config("include.path", INCLUDE)
    return folder / "pre-push"


def _setting(folder: str) -> str:
    escaped = folder.replace("\\", "\\\\").replace('"', '\\"')
    return f'[core]\n\thooksPath = "{escaped}"\n'
