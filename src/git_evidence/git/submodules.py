"""Finds a repository that has a submodule's commit: one of the user's, or else a new clone."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress

from git_evidence.git.command import Git, GitError
from git_evidence.git.repository import Repository
from git_evidence.model import hints
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.model.paths import escapes_folder


def open_submodule(
    parent: Repository,
    parent_copy: str,
    path: str,
    recorded_id: str,
    user_worktree: str | None,
    state_dir: str,
) -> Repository:
    """Open a repository that has the object which `parent` records for the submodule at `path`.

    `parent_copy` is a checkout of the parent, and `user_worktree` is the user's own checkout of
    the submodule. A clone, if one is needed, is made in `state_dir`.
    """
    # This rules out the risky protocols, as git does for any URL that a repository supplies.
    git = Git(parent_copy, {**parent.outside_env, "GIT_PROTOCOL_FROM_USER": "0"})
    candidates = _candidate_git_dirs(parent, git, path, recorded_id, user_worktree, state_dir)
    try:
        for git_dir in candidates:
            # Any folder will do as the worktree, since the submodule's own may be gone.
            env = {**parent.outside_env, "GIT_DIR": git_dir, "GIT_WORK_TREE": state_dir}
            if os.path.exists(git_dir) and _has_object(Git(state_dir, env), recorded_id):
                return Repository(state_dir, env)
        cause = "neither this repository nor an address in .gitmodules has it"
    except GitError as error:
        cause = error.message
    raise EvidenceError(
        f"cannot make a clean copy: the submodule {path} needs {recorded_id[:12]}: {cause}",
        Hint(hints.git("submodule", "update", "--init", "--recursive", "--", path)),
    )


def _has_object(git: Git, object_id: str) -> bool:
    return git.text_or_none("cat-file", "-e", object_id) is not None


def _candidate_git_dirs(
    parent: Repository,
    git: Git,
    path: str,
    recorded_id: str,
    user_worktree: str | None,
    state_dir: str,
) -> Iterator[str]:
    """Yield the git directories to try, cheapest first. Cloning waits until it is needed."""
    if user_worktree:
        yield os.path.join(user_worktree, ".git")
    name = _submodule_name(git, path)
    if escapes_folder(name):
        return
    yield from (f"{folder}/modules/{name}" for folder in (parent.git_dir, parent.common_dir))
    if not (url := parent.config.get(f"submodule.{name}.url")):
        # A relative URL in .gitmodules starts from the parent's own.
        base = parent.config.get("remote.origin.url") or parent.common_dir.removesuffix("/.git")
        git_with_origin = git.with_options("-c", f"remote.origin.url={base}")
        git_with_origin.run("submodule", "init", "--", f":(literal){path}")
        url = git.text("config", f"submodule.{name}.url")
    clone = os.path.join(state_dir, hashlib.sha256(os.fsencode(url)).hexdigest())
    if not os.path.exists(clone):
        git.run("clone", "--quiet", "--bare", "--", url, clone)
    yield clone
    with suppress(GitError):  # the commit may be on no branch, and so not have been cloned
        git.with_options("--git-dir", clone).run("fetch", "--quiet", "origin", recorded_id)
        yield clone


def _submodule_name(git: Git, path: str) -> str:
    """Return the name that .gitmodules gives the submodule at `path`, or "" if it has none."""
    listing = git.text_or_none("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$")
    entries = (item.partition("\n") for item in (listing or "").split("\0"))
    key_by_path = {value: key for key, _, value in entries}
    return key_by_path.get(path, "").removeprefix("submodule.").removesuffix(".path")


def is_submodule(repo: Repository) -> bool:
    return bool(repo.git.text_or_none("rev-parse", "--show-superproject-working-tree"))
