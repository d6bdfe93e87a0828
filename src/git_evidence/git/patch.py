"""Makes the patch between two trees, and applies a patch to a tree or to the worktree."""

import os
import re
from collections.abc import Sequence

from git_evidence.git.command import Git
from git_evidence.git.compose import temporary_index
from git_evidence.git.repository import Repository

# None of the user's settings may change what a patch says, or how it applies.
DIFF_SETTINGS = ("-c", "core.quotePath=true", "-c", "diff.suppressBlankEmpty=false")
DIFF = ("diff-tree", "-r", "--no-renames", "--ignore-submodules=none")
APPLY = ("apply", "--whitespace=nowarn", "--no-ignore-whitespace", "--allow-empty")
# After a hunk's line numbers, git quotes the start of an earlier line: perhaps half of a secret.
HUNK_HEADER = re.compile(rb"(?m)^(@@ [-+,\d ]+ @@).*")


def make_patch(
    repo: Repository, old: str, new: str, only: Sequence[str] = (), without: Sequence[str] = ()
) -> bytes:
    """Return the patch from one tree to another, for `only` these paths or `without` those."""
    pathspecs = [f":(literal){path}" for path in only]
    pathspecs += [f":(literal,exclude){path}" for path in without]
    options = ("--patch", "--binary", "--full-index")
    patch = _git_for_diffs(repo).run(*DIFF, *options, old, new, "--", *pathspecs)
    return HUNK_HEADER.sub(rb"\1", patch)


def diff_stat(repo: Repository, old: str, new: str) -> str:
    return _git_for_diffs(repo).text(*DIFF, "--stat=100", old, new, "--")


def apply_patch(repo: Repository, tree: str, patch: bytes, keep: bool) -> str:
    """Return the id of the patched tree. The repository gains its objects only if `keep` is set."""
    with temporary_index(repo) as git:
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
    """Apply the difference between two trees to the worktree, leaving the index alone.

    Git writes nothing unless the whole patch applies.
    """
    repo.git.run(*APPLY, stdin=make_patch(repo, old, new))


def _git_for_diffs(repo: Repository) -> Git:
    """Return a `Git` without the variables and settings that would alter a patch."""
    unwanted = ("_PATHSPECS", "_DIFF_OPTS")
    env = {name: value for name, value in repo.git.env.items() if not name.endswith(unwanted)}
    return Git(repo.git.cwd, env, DIFF_SETTINGS)
