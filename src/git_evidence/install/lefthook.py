"""Keeps the gate on when lefthook rewrites its pre-push hook, as it does on any config change.

A standby script then runs the gate. It is registered in lefthook's untracked local config, and in
git's own config, from which git 2.54 and later run it in every worktree.
"""

import re
from pathlib import Path

from git_evidence.git.excludes import exclude_file
from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_tracked_in_worktree
from git_evidence.install import shims
from git_evidence.install.detection import LEFTHOOK_SCRIPT, is_lefthook_hook, read_head
from git_evidence.install.manifest import InstallManifest

NOTE = "This word lets LEFTHOOK replace this file; a standby script then runs the gate."
EXTENSIONS = (".yml", ".yaml", ".json", ".jsonc", ".toml")
CONFIG_ENTRIES = {
    "yaml": "pre-push:\n  scripts:\n    git-evidence:\n      runner: sh\n      use_stdin: true\n",
    "toml": '[pre-push.scripts.git-evidence]\nrunner = "sh"\nuse_stdin = true\n',
}
STANDBY_COMMAND = 'exec "$(git rev-parse --git-common-dir)/evidence/standby"'


def manages_pre_push(repo: Repository) -> bool:
    config = _find_config(Path(repo.root), "lefthook") if repo.has_worktree else None
    mentions_pre_push = config is not None and b"pre-push" in read_head(config)
    return mentions_pre_push or is_lefthook_hook(Path(repo.hooks_dir, "pre-push"))


def config_has_standby(repo: Repository) -> bool:
    """Return whether lefthook's local config mentions the standby script."""
    local_config = _find_config(Path(repo.root), "lefthook-local")
    return local_config is not None and b"git-evidence" in read_head(local_config)


def add_standby(repo: Repository, manifest: InstallManifest) -> list[str]:
    """Write the standby script, register it with git and in each worktree, and return warnings."""
    standby = shims.script("standby")
    manifest.add_script(Path(repo.state_dir, "pre-push"), shims.pre_push())
    manifest.add_script(Path(repo.state_dir, "standby"), standby)
    manifest.add_setting("hook.git-evidence.command", STANDBY_COMMAND)
    manifest.add_setting("hook.git-evidence.event", "pre-push")

    warnings, untracked = [], {LEFTHOOK_SCRIPT}
    for root in _worktrees(repo):
        local_config = _find_config(root, "lefthook-local") or root / "lefthook-local.yml"
        entry = _entry_for(repo, root, local_config)
        if entry is not None:
            manifest.append_text(local_config, entry)
            untracked.add(str(local_config.relative_to(root)))
        elif b"git-evidence" not in read_head(local_config):
            warnings.append(
                "lefthook will drop the gate when its config changes; to keep it,"
                f" add to {local_config}"
                " under pre-push: scripts: {git-evidence: {runner: sh, use_stdin: true}},"
                " and install again"
            )
            continue
        manifest.add_script(root / LEFTHOOK_SCRIPT, standby)
    rules = "".join(f"/{path}\n" for path in sorted(untracked))
    manifest.append_text(Path(exclude_file(repo)), rules)
    return warnings


def _find_config(root: Path, stem: str) -> Path | None:
    """Return the config file with this stem that lefthook would read, if there is one."""
    names = (stem, f".{stem}", f".config/{stem}")
    paths = (root / f"{name}{extension}" for extension in EXTENSIONS for name in names)
    return next(filter(Path.is_file, paths), None)


def _entry_for(repo: Repository, root: Path, local_config: Path) -> str | None:
    """Return the text to append to the local config, or None if appending is not safe."""
    is_shared = is_tracked_in_worktree(repo, str(root), str(local_config))
    if is_shared or re.search(rb"pre-push|(?m:^\{)", read_head(local_config)):
        return None
    return CONFIG_ENTRIES.get("yaml" if local_config.suffix == ".yml" else local_config.suffix[1:])


def _worktrees(repo: Repository) -> list[Path]:
    current = [repo.root] if repo.has_worktree else []
    roots = dict.fromkeys(map(Path, [*current, *repo.worktrees]))
    return [root for root in roots if (root / ".git").exists()]
