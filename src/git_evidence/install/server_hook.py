"""Puts the gate into a bare repository's pre-receive hook, ahead of the hook found there."""

import os
import re
from pathlib import Path

from git_evidence.enforce.destination import ServerDestination
from git_evidence.git.refs import first_branch
from git_evidence.git.repository import Repository
from git_evidence.install import hook_slot, shims
from git_evidence.install.detection import InstallResult, hook_text, is_our_hook
from git_evidence.install.manifest import write_script
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, git

HOOK = "pre-receive"
#: Gitea's hook runs each file in this folder, and is itself written anew from time to time.
IN_A_FOLDER = f"{HOOK}.d/git-evidence"
GOES_BY_ITS_NAME = re.compile(rb"\0|basename|\$\{0#|argv\[0")
BY_HAND = Hint(
    command("git-evidence", "hook", HOOK), "call the gate from that hook, with git's input"
)


def install(repo: Repository) -> InstallResult:
    if repo.config.get("core.bare") != "true" or repo.has_worktree:
        raise EvidenceError(
            "--server is for the bare repository that is pushed to, and this one has a worktree",
            Hint(git("-C", "/path/to/project.git", "evidence", "install", "--server")),
        )
    folder = Path(repo.hooks_dir)
    if not folder.is_relative_to(repo.common_dir):
        raise EvidenceError(f"other repositories may share the hooks in {folder}", BY_HAND)
    _, warnings = hook_slot.restore(folder, HOOK)
    hook, found = folder / HOOK, hook_text(folder / HOOK)
    if (folder / IN_A_FOLDER).parent.is_dir() and b".d/" in found and os.access(hook, os.X_OK):
        hook, earlier = folder / IN_A_FOLDER, None
    elif os.access(hook, os.X_OK) and GOES_BY_ITS_NAME.search(found):
        raise EvidenceError(f"{hook} might not work under another name", BY_HAND)
    else:
        folder.mkdir(exist_ok=True)
        earlier = hook_slot.clear(hook, HOOK)
    write_script(hook, shims.filled_in(HOOK))
    done = [f"installed the server's hook as {hook}"]
    done += [f"  the hook that was there runs after it, as {earlier.name}"] if earlier else []
    return InstallResult(done, warnings + _about_the_default_branch(repo))


def uninstall(repo: Repository) -> tuple[bool, list[str]]:
    """Gives whether the hook was there, and warnings."""
    folder = Path(repo.hooks_dir)
    if not folder.is_relative_to(repo.common_dir):
        return False, []
    if is_our_hook(folder / IN_A_FOLDER):
        (folder / IN_A_FOLDER).unlink()
        return True, []
    return hook_slot.restore(folder, HOOK)


def _about_the_default_branch(repo: Repository) -> list[str]:
    branch = first_branch(repo)
    if not branch or ServerDestination(repo).default.tip:
        return []
    return [
        "HEAD names no branch, so a new branch sets its own rules;"
        f" name the default branch, as in: git symbolic-ref HEAD {branch}"
    ]
