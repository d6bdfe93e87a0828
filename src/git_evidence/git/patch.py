"""The patch between two trees, and the tree that a patch gives."""

import os
import re
from collections.abc import Sequence

from git_evidence.git.command import Git
from git_evidence.git.compose import own_index
from git_evidence.git.repository import Repository

# None of the user's settings may change what a patch says, or how it applies.
PLAIN = ("-c", "core.quotePath=true", "-c", "diff.suppressBlankEmpty=false")
DIFF = ("diff-tree", "-r", "--no-renames", "--ignore-submodules=none")
APPLY = ("apply", "--whitespace=nowarn", "--no-ignore-whitespace", "--allow-empty")
# Git quotes the start of some earlier line there, which may be half of a secret.
HUNK_TITLE = re.compile(rb"(?m)^(@@ [-+,\d ]+ @@).*")


def make_patch(
    repo: Repository, old: str, new: str, only: Sequence[str] = (), without: Sequence[str] = ()
) -> bytes:
    pathspecs = [*(f":(literal){p}" for p in only), *(f":(literal,exclude){p}" for p in without)]
    options = ("--patch", "--binary", "--full-index")
    return HUNK_TITLE.sub(rb"\1", _plain(repo).run(*DIFF, *options, old, new, "--", *pathspecs))


def diff_stat(repo: Repository, old: str, new: str) -> str:
    return _plain(repo).text(*DIFF, "--stat=100", old, new, "--")


def apply_patch(repo: Repository, tree: str, patch: bytes, keep: bool) -> str:
    """The id of the result. Unless it is to be kept, the repository gains no object."""
    with own_index(repo) as git:
        if not keep:
            folder = os.path.dirname(git.env["GIT_INDEX_FILE"])
            os.mkdir(info := os.path.join(folder, "info"))
            with open(os.path.join(info, "alternates"), "wb") as alternates:
                alternates.write(os.fsencode(f"{repo.common_dir}/objects\n"))
            git = git.with_env(GIT_OBJECT_DIRECTORY=folder)
        git.run("read-tree", tree)
        git.run(*APPLY, "--cached", stdin=patch)
        return git.text("write-tree")


def apply_to_worktree(repo: Repository, old: str, new: str) -> None:
    """Git writes nothing unless all of it applies, and leaves the index alone."""
    repo.git.run(*APPLY, stdin=make_patch(repo, old, new))


def _plain(repo: Repository) -> Git:
    env = {k: v for k, v in repo.git.env.items() if not k.endswith(("_PATHSPECS", "_DIFF_OPTS"))}
    return Git(repo.git.cwd, env, PLAIN)
