"""Keeps the gate on when lefthook writes its pre-push hook anew, as it does on any config change.

A standby script then runs the gate. Lefthook's untracked local config names it, and so does
git's own config, which git 2.54 and later read in every worktree.
"""

import re
from pathlib import Path

from git_evidence.git.excludes import exclude_file
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_tracked_in_worktree
from git_evidence.install import shims
from git_evidence.install.detection import LEFTHOOK_SCRIPT, hook_text, is_lefthook_hook
from git_evidence.install.manifest import InstallManifest

NOTE = "This word lets LEFTHOOK replace this file; a standby script then runs the gate."
EXTENSIONS = (".yml", ".yaml", ".json", ".jsonc", ".toml")
ENTRIES = {
    "yaml": "pre-push:\n  scripts:\n    git-evidence:\n      runner: sh\n      use_stdin: true\n",
    "toml": '[pre-push.scripts.git-evidence]\nrunner = "sh"\nuse_stdin = true\n',
}
STANDBY_COMMAND = 'exec "$(git rev-parse --git-common-dir)/evidence/standby"'


def manages_pre_push(repo: Repository) -> bool:
    config = _find(Path(repo.root), "lefthook") if repo.has_worktree else None
    named = config is not None and b"pre-push" in hook_text(config)
    return named or is_lefthook_hook(Path(repo.hooks_dir, "pre-push"))


def names_the_standby(repo: Repository) -> bool:
    local = _find(Path(repo.root), "lefthook-local")
    return local is not None and b"git-evidence" in hook_text(local)


def add_standby(repo: Repository, edits: InstallManifest) -> list[str]:
    """Gives warnings."""
    standby = shims.script("standby")
    edits.script(Path(repo.state_dir, "pre-push"), shims.pre_push())
    edits.script(Path(repo.state_dir, "standby"), standby)
    edits.config("hook.git-evidence.command", STANDBY_COMMAND)
    edits.config("hook.git-evidence.event", "pre-push")

    warnings, untracked = [], {LEFTHOOK_SCRIPT}
    for root in _worktrees(repo):
        local = _find(root, "lefthook-local") or root / "lefthook-local.yml"
        entry = _entry_for(repo, root, local)
        if entry is not None:
            edits.append(local, entry)
            untracked.add(str(local.relative_to(root)))
        elif b"git-evidence" not in hook_text(local):
            warnings.append(
                f"lefthook will drop the gate when its config changes; to keep it, add to {local}"
                " under pre-push: scripts: {git-evidence: {runner: sh, use_stdin: true}},"
                " and install again"
            )
            continue
        edits.script(root / LEFTHOOK_SCRIPT, standby)
    rules = "".join(f"/{path}\n" for path in sorted(untracked))
    edits.append(Path(exclude_file(repo)), rules)
    return warnings


def _find(root: Path, stem: str) -> Path | None:
    """The config file that lefthook would read."""
    names = (stem, f".{stem}", f".config/{stem}")
    paths = (root / f"{name}{extension}" for extension in EXTENSIONS for name in names)
    return next(filter(Path.is_file, paths), None)


def _entry_for(repo: Repository, root: Path, local: Path) -> str | None:
    """Text that is safe to append to the local config, if any is."""
    is_shared = is_tracked_in_worktree(repo, str(root), str(local))
    if is_shared or re.search(rb"pre-push|(?m:^\{)", hook_text(local)):
        return None
    return ENTRIES.get("yaml" if local.suffix == ".yml" else local.suffix[1:])


def _worktrees(repo: Repository) -> list[Path]:
    own = [repo.root] if repo.has_worktree else []
    roots = dict.fromkeys(map(Path, [*own, *repo.worktrees]))
    return [root for root in roots if (root / ".git").exists()]
