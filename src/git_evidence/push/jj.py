"""Chooses the bookmarks to push in a colocated Jujutsu repository, which has no current branch."""

import os
from contextlib import suppress

from git_evidence.git.repository import Repository
from git_evidence.git.transport import strip_credentials
from git_evidence.git.user_push import target_remote, unpushed_branches
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, command, evidence
from git_evidence.model.push_arguments import PushArguments, parse_push_arguments

PRINT_WORKING_COPY = ("jj", "log", "--no-graph", "--color=never", "-r", "@", "-T", "commit_id")


def with_default_bookmarks(repo: Repository, arguments: PushArguments) -> PushArguments:
    """If nothing says what to push, add the bookmarks on the unpushed ancestors of `@`.

    That is where `jj git push` looks for them. Outside jj, the arguments are returned unchanged.
    """
    if not (repo.has_worktree and os.path.isdir(os.path.join(repo.root, ".jj"))):
        return arguments
    working_copy = _working_copy(repo)
    if arguments.selects_refs or repo.full_ref_name("HEAD") != "HEAD":
        return arguments
    remote = target_remote(repo, arguments)
    if any(f"remote.{remote}.{key}" in repo.config for key in ("push", "mirror")):
        return arguments
    if not (bookmarks := unpushed_branches(repo, working_copy, remote)):
        name = strip_credentials(remote)
        set_one = command("jj", "bookmark", "set", "NAME", "-r", "@-")
        raise EvidenceError(
            f"no bookmark is on a commit up to @ that {name} lacks",
            Hint(set_one.then(evidence("push", name, "NAME"))),
        )
    repository = [] if arguments.operands else [remote]
    return parse_push_arguments([*arguments.words, *repository, *bookmarks])


def _working_copy(repo: Repository) -> str:
    """Return the commit `@`, or its parent if jj cannot be asked.

    Like any jj command, this takes the latest edits into `@`, which moves a bookmark there.
    """
    from git_evidence.system.programs import run_program  # spares other pushes `subprocess`

    with suppress(OSError):
        printed = run_program(PRINT_WORKING_COPY, cwd=repo.root, env=repo.outside_env).stdout
        if repo.is_valid_id(commit := os.fsdecode(printed)):
            return commit
    return "HEAD"
