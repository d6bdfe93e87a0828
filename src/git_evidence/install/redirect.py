"""Points git at a hooks folder of ours, whose hooks forward to the original folder.

This is for a folder that we must not edit: it is shared with other repositories, is part of the
worktree or named relative to it, or is rewritten by husky on every `npm install`. Our setting is in
an included file, which overrides the repository's own `core.hooksPath` without changing it.
"""

import os
from pathlib import Path

from git_evidence.enforce.previous_hook import PREVIOUS_PRE_PUSH
from git_evidence.git.excludes import escape_glob
from git_evidence.git.repository import Repository
from git_evidence.install import shims
from git_evidence.install.manifest import InstallManifest

INCLUDE = "evidence/hooks.config"
ALWAYS_FORWARDED = (
    *("applypatch-msg", "pre-applypatch", "post-applypatch", "sendemail-validate"),
    *("pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg", "post-commit"),
    *("pre-rebase", "post-rewrite", "post-checkout", "post-merge", "pre-auto-gc"),
)
# These run very often, or change git's behaviour merely by existing.
FORWARDED_IF_PRESENT = (
    *("reference-transaction", "post-index-change", "push-to-checkout", "proc-receive"),
    *("pre-receive", "update", "post-receive", "post-update"),
    *("p4-changelist", "p4-prepare-changelist", "p4-post-changelist", "p4-pre-submit"),
)


def install(repo: Repository, manifest: InstallManifest) -> Path:
    """Create our hooks folder, point git at it, and return the path of the pre-push hook."""
    state_dir, forward = Path(repo.state_dir), shims.script("forward")
    folder = state_dir / "hooks"
    original = _original_hooks_folder(repo)
    present = [name for name in FORWARDED_IF_PRESENT if (original / name).exists()]
    for name in (*ALWAYS_FORWARDED, *present, PREVIOUS_PRE_PUSH):
        manifest.add_script(folder / name, forward)
    manifest.add_script(folder / "pre-push", shims.pre_push())
    _link_other_files(repo, manifest, folder)

    # The absolute path applies until the repository is moved. After a move, the main worktree
    # uses the relative path, and linked worktrees get the user's own hooks back.
    git_dir = escape_glob(repo.common_dir)
    config_by_pattern = {"**/.git": "moved", git_dir: "here", f"{git_dir}/worktrees/": "here"}
    for name, path in (("moved", ".git/evidence/hooks"), ("here", str(folder))):
        setting = f"[core]\n\thooksPath = {_quote_for_config(path)}\n"
        manifest.append_text(state_dir / f"hooks-{name}.config", setting)
    includes = (
        f"[includeIf {_quote_for_config(f'gitdir:{pattern}')}]\n\tpath = hooks-{name}.config\n"
        for pattern, name in config_by_pattern.items()
    )
    manifest.append_text(state_dir / "hooks.config", "".join(includes))
    manifest.add_include(INCLUDE)
    return folder / "pre-push"


def _original_hooks_folder(repo: Repository) -> Path:
    """Return the hooks folder that git uses without the redirect.

    A linked worktree's .git is a file, so a path below it is mapped to the main worktree's .git.
    """
    folder = Path(repo.hooks_dir)
    if repo.has_worktree and folder.is_relative_to(dot_git := Path(repo.root, ".git")):
        return repo.common_dir / folder.relative_to(dot_git)
    return folder


def _link_other_files(repo: Repository, manifest: InstallManifest, folder: Path) -> None:
    """Symlink the original folder's other files into ours.

    A hook may ask git for the hooks folder, and look for its helper scripts there.
    """
    original = _original_hooks_folder(repo)
    is_in_repository = original.is_relative_to(Path(repo.common_dir).parent)
    for path in sorted(original.iterdir()) if original.is_dir() else []:
        if not (folder / path.name).exists() and path.suffix != ".sample":
            target = os.path.relpath(path, folder) if is_in_repository else str(path)
            manifest.add_link(folder / path.name, target)


def _quote_for_config(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
