"""Notices that the current folder is a checkout that git takes for a folder of the outer one."""

import os
from collections.abc import Iterator

from git_evidence.git.repository import Repository
from git_evidence.git.tracked import is_ignored
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, ShellCommand, command, git
from git_evidence.model.policy import POLICY_FILE

JJ_WORKING_COPY = ShellCommand('"$(jj log --no-graph -r @ -T commit_id)"')


def refuse_inner_checkout(repo: Repository) -> None:
    """Raise if the user is in a jj workspace, or in an ignored copy of a project.

    Neither has a `.git`, so git finds the checkout around it, and that one would be tested.
    """
    for folder in _folders_below_root(repo):
        name, outer = os.path.relpath(folder, repo.root), os.path.relpath(repo.root)
        if os.path.isdir(f"{folder}/.jj"):
            kind = "a jj workspace"
            if _is_workspace_of(repo, folder):
                run = git("-C", outer, "evidence", "run", "--commit", JJ_WORKING_COPY)
                hint = Hint(run, "test its commit in a clean copy")
            else:
                hint = Hint(command("jj", "git", "colocation", "enable"), "in its main workspace")
        elif os.path.isfile(f"{folder}/{POLICY_FILE}") and is_ignored(repo, name):
            kind = f"an ignored folder with its own {POLICY_FILE}"
            hint = Hint(git("init", os.path.relpath(folder)), "to test it, make it a repository")
        else:
            continue
        raise EvidenceError(
            f"{name} is {kind} and has no .git, so git sees only the checkout in {repo.root}", hint
        )


def ignored_folder_warning(repo: Repository) -> str | None:
    """Return a warning for an ad-hoc command that starts in an ignored folder, such as `build`."""
    folder = next(_folders_below_root(repo), None)
    if folder and is_ignored(repo, name := os.path.relpath(folder, repo.root)):
        return (
            f"{name} is ignored, so the receipt is for the tree in {repo.root}, not for its files"
        )
    return None


def _folders_below_root(repo: Repository) -> Iterator[str]:
    """Yield the current folder and its parents, for as long as they are below the root."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:  # an earlier check has removed it
        return
    while repo.has_worktree and folder.startswith(f"{repo.root}/"):
        yield folder
        folder = os.path.dirname(folder)


def _is_workspace_of(repo: Repository, folder: str) -> bool:
    """Return whether jj stores this workspace's commits in the repository.

    In a further workspace, `.jj/repo` is a file with the path of the main workspace's `.jj/repo`.
    """
    try:
        store = f"{_path_in_file(f'{folder}/.jj/repo')}/store"
        return os.path.samefile(_path_in_file(f"{store}/git_target"), repo.common_dir)
    except (OSError, ValueError):
        return False


def _path_in_file(path: str) -> str:
    with open(path, "rb") as file:
        return os.path.join(os.path.dirname(path), os.fsdecode(file.read()))
