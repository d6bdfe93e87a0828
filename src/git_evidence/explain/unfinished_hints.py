"""Hints for a check whose last run in the worktree was unfinished, and would be so again."""

import os

from git_evidence.explain.setup_hints import find_installer
from git_evidence.explain.worktree_state import user_path
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, ShellCommand, command
from git_evidence.model.policy import Check
from git_evidence.model.records import Receipt
from git_evidence.store.hint_memory import recall_run_hint


def unfinished_hint(
    repo: Repository, tree: str, check: Check | None, last: Receipt, run: ShellCommand
) -> Hint | None:
    """Return what to do about `last`, a local run, or None if repeating it with `run` may do."""
    if recalled := recall_run_hint(repo, last):
        hint, folder = recalled
        if not hint.command:
            return Hint(run, f"{hint.advice}; then")
        return Hint(_in_folder(repo, folder, hint.command), hint.advice)
    if not last.lacked_command:
        return None
    if check and not check.runs_in_copy and (installer := find_installer(repo, tree, check)):
        folder = os.path.join(repo.root, check.dir)
        if not os.path.exists(os.path.join(folder, installer.folder)):
            return Hint(_in_folder(repo, folder, installer.command).then(run))
    return None if last.clean_copy else Hint(run, "install what it lacks, or set PATH; then")


def _in_folder(repo: Repository, folder: str, typed: ShellCommand) -> ShellCommand:
    if (path := user_path(repo, folder)) == ".":
        return typed
    return ShellCommand(f"({command('cd', '--', path).then(typed)})")
