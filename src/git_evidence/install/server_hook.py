"""Installs the gate as a bare repository's pre-receive hook, ahead of the existing hook."""

import os
import re
from pathlib import Path

from git_evidence.enforce.server import ServerDestination
from git_evidence.git.refs import first_branch
from git_evidence.git.repository import Repository
from git_evidence.install import hook_slot, shims
from git_evidence.install.detection import InstallResult, is_our_hook, read_head
from git_evidence.install.manifest import write_script
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, git

HOOK = "pre-receive"
#: Gitea's hook runs each file in this folder, and Gitea rewrites that hook from time to time.
HOOK_IN_DIRECTORY = f"{HOOK}.d/git-evidence"
USES_OWN_NAME = re.compile(rb"\0|basename|\$\{0#|argv\[0")
MANUAL_INSTALL_HINT = Hint(
    command("git-evidence", "hook", HOOK), "call the gate from that hook, with git's input"
)


def install(repo: Repository) -> InstallResult:
    """Install the pre-receive hook. Raises if that could break a hook that is there."""
    if repo.config.get("core.bare") != "true" or repo.has_worktree:
        raise EvidenceError(
            "--server is for the bare repository that is pushed to, and this one has a worktree",
            Hint(git("-C", "/path/to/project.git", "evidence", "install", "--server")),
        )
    folder = Path(repo.hooks_dir)
    if not folder.is_relative_to(repo.common_dir):
        raise EvidenceError(
            f"other repositories may share the hooks in {folder}", MANUAL_INSTALL_HINT
        )
    _, warnings = hook_slot.restore(folder, HOOK)
    hook, existing = folder / HOOK, read_head(folder / HOOK)
    runs_directory = b".d/" in existing and os.access(hook, os.X_OK)
    if runs_directory and (folder / HOOK_IN_DIRECTORY).parent.is_dir():
        hook, previous = folder / HOOK_IN_DIRECTORY, None
    elif os.access(hook, os.X_OK) and USES_OWN_NAME.search(existing):
        raise EvidenceError(f"{hook} might not work under another name", MANUAL_INSTALL_HINT)
    else:
        if not folder.is_dir():  # an existing folder may be closed to pushers on purpose
            folder.mkdir()
            repo.set_permissions(folder)
        previous = hook_slot.move_previous_hook(hook, HOOK)
    write_script(hook, shims.render(HOOK))
    messages = [f"installed the server's hook as {hook}"]
    if previous:
        messages.append(f"  the hook that was there runs after it, as {previous.name}")
    return InstallResult(messages, warnings + _default_branch_warnings(repo))


def uninstall(repo: Repository) -> tuple[bool, list[str]]:
    """Remove the server's hook. Return whether it was there, and warnings."""
    folder = Path(repo.hooks_dir)
    if not folder.is_relative_to(repo.common_dir):
        return False, []
    if is_our_hook(folder / HOOK_IN_DIRECTORY):
        (folder / HOOK_IN_DIRECTORY).unlink()
        return True, []
    return hook_slot.restore(folder, HOOK)


def _default_branch_warnings(repo: Repository) -> list[str]:
    """Return a warning if the repository has branches, but HEAD names none of them."""
    branch = first_branch(repo)
    if not branch or ServerDestination(repo).head.tip:
        return []
    hint = Hint(git("symbolic-ref", "HEAD", branch), "name the default branch, as in")
    return [f"HEAD names no branch, so a new branch sets its own rules; {hint}"]
