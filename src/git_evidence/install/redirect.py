"""Points git at a hooks folder of ours, whose hooks forward to the folder in use.

This is for a folder that we must not edit: one that other repositories share, that is part of
the worktree or named relative to it, or that husky writes anew on every `npm install`. The setting
lives in an included file, which outranks the repository's own `core.hooksPath` and leaves it alone.
"""

import os
from pathlib import Path

from git_evidence.enforce.previous_hook import PREVIOUS_PRE_PUSH
from git_evidence.git.excludes import escape_glob
from git_evidence.git.repository import Repository
from git_evidence.install import shims
from git_evidence.install.manifest import InstallManifest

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


def install(repo: Repository, edits: InstallManifest) -> Path:
    """Gives the path of the hook."""
    state, forward = Path(repo.state_dir), shims.script("forward")
    folder = state / "hooks"
    present = [name for name in IF_PRESENT if (_original(repo) / name).exists()]
    for name in (*ALWAYS, *present, PREVIOUS_PRE_PUSH):
        edits.script(folder / name, forward)
    edits.script(folder / "pre-push", shims.pre_push())
    _link_the_rest(repo, edits, folder)

    # The full path holds while the repository stays put. If it moves, its main worktree goes on
    # with the relative one, and linked worktrees get the user's own hooks back.
    here = escape_glob(repo.common_dir)
    places = {"**/.git": "moved", here: "here", f"{here}/worktrees/": "here"}
    for name, path in (("moved", ".git/evidence/hooks"), ("here", str(folder))):
        edits.append(state / f"hooks-{name}.config", f"[core]\n\thooksPath = {_quoted(path)}\n")
    includes = (
        f"[includeIf {_quoted(f'gitdir:{place}')}]\n\tpath = hooks-{name}.config\n"
        for place, name in places.items()
    )
    edits.append(state / "hooks.config", "".join(includes))
    edits.include(INCLUDE)
    return folder / "pre-push"


def _original(repo: Repository) -> Path:
    """A folder below a linked worktree's .git, which is a file, stands for the main worktree's."""
    folder = Path(repo.hooks_dir)
    if repo.has_worktree and folder.is_relative_to(dot_git := Path(repo.root, ".git")):
        return repo.common_dir / folder.relative_to(dot_git)
    return folder


def _link_the_rest(repo: Repository, edits: InstallManifest, folder: Path) -> None:
    """A hook may ask git for the hooks folder, and look for its helpers there."""
    original = _original(repo)
    moves_with_us = original.is_relative_to(Path(repo.common_dir).parent)
    for path in sorted(original.iterdir()) if original.is_dir() else []:
        if not (folder / path.name).exists() and path.suffix != ".sample":
            target = os.path.relpath(path, folder) if moves_with_us else str(path)
            edits.link(folder / path.name, target)


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
