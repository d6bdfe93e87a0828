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
    parent: Repository, copy: str, path: str, recorded: str, beside: str | None, state: str
) -> Repository:
    """`copy` is a checkout of the parent, and `beside` the user's own of the submodule."""
    # As git does for any address that a repository supplies, this rules out the risky protocols.
    git = Git(copy, {**parent.outside_env, "GIT_PROTOCOL_FROM_USER": "0"})
    try:
        for git_dir in _candidates(parent, git, path, recorded, beside, state):
            # Any folder will do as its worktree, since its own may be gone.
            there = Git(state, {**parent.outside_env, "GIT_DIR": git_dir, "GIT_WORK_TREE": state})
            if os.path.exists(git_dir) and there.text_or_none("cat-file", "-e", recorded) is not None:
                return Repository(there.cwd, dict(there.env))
        cause = "neither this repository nor an address in .gitmodules has it"
    except GitError as error:
        cause = error.message
    raise EvidenceError(
        f"cannot make a clean copy: the submodule {path} needs {recorded[:12]}: {cause}",
        Hint(hints.git("submodule", "update", "--init", "--recursive", "--", path)),
    )


def _candidates(
    parent: Repository, git: Git, path: str, recorded: str, beside: str | None, state: str
) -> Iterator[str]:
    if beside:
        yield os.path.join(beside, ".git")
    listed = git.text_or_none("config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$") or ""
    keys = {value: key for key, _, value in (item.partition("\n") for item in listed.split("\0"))}
    name = keys.get(path, "").removeprefix("submodule.").removesuffix(".path")
    if escapes_folder(name):
        return
    yield from (f"{folder}/modules/{name}" for folder in (parent.git_dir, parent.common_dir))
    if not (url := parent.config.get(f"submodule.{name}.url")):
        base = parent.config.get("remote.origin.url") or parent.common_dir.removesuffix("/.git")
        relative_to = git._replace(options=("-c", f"remote.origin.url={base}"))
        relative_to.run("submodule", "init", "--", f":(literal){path}")
        url = git.text("config", f"submodule.{name}.url")
    clone = os.path.join(state, hashlib.sha256(os.fsencode(url)).hexdigest())
    if not os.path.exists(clone):
        git.run("clone", "--quiet", "--bare", "--", url, clone)
    yield clone
    with suppress(GitError):  # it may be on no branch
        git._replace(options=("--git-dir", clone)).run("fetch", "--quiet", "origin", recorded)
        yield clone
