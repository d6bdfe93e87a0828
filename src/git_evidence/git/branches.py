"""Lists the branches that have commits to push, and the files in which git keeps them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from git_evidence.git.history import rev_list
from git_evidence.git.repository import Repository

#: One of these is in the git directory while HEAD only passes through commits.
PASSING_STATES = ("rebase-merge", "rebase-apply", "BISECT_START")
BRANCH_FORMAT = (
    "%(HEAD)%00%(refname)%00%(objectname)%00%(push)%00%(upstream:track)"
    "%00%(if)%(worktreepath)%(then)checked out%(end)"
)


class LocalBranch(NamedTuple):
    name: str  # such as `main`, or `HEAD` if that is detached
    tip: str
    ref: str  # the remote's ref to which it would be pushed
    pushed_tip: str | None  # where that ref was when it was last fetched


def unpushed_branches(repo: Repository, remote: str | None) -> list[LocalBranch]:
    """List the branches with commits to push: the current one first, then the newest.

    Such a branch has a commit that no remote has, or is ahead of its own ref on `remote`. One whose
    upstream was deleted is taken to be merged, unless it is checked out.
    """
    prefix = f"refs/remotes/{remote}/"
    listed = repo.git.text("for-each-ref", "--format=%(refname) %(objectname)", "refs/remotes/")
    fetched = dict(line.split(" ") for line in listed.split("\n") if line)
    branches = []
    for name, tip, tracking_ref in _local_branches(repo):
        target = tracking_ref.removeprefix(prefix) if tracking_ref.startswith(prefix) else name
        branches.append(
            LocalBranch(name, tip, f"refs/heads/{target}", fetched.get(prefix + target))
        )
    if not fetched:  # spares a walk through the whole history
        return branches
    names = [*(branch.tip for branch in branches), *(f"^{tip}" for tip in set(fetched.values()))]
    on_no_remote = {line.decode().strip() for line in rev_list(repo, names, ())}
    return [
        branch
        for branch in branches
        if branch.tip in on_no_remote
        or (branch.pushed_tip and not repo.is_ancestor(branch.tip, branch.pushed_tip))
    ]


def _local_branches(repo: Repository) -> list[tuple[str, str, str]]:
    """List each branch's name, its tip, and the remote-tracking ref that its push would move."""
    listed = repo.git.text(
        "for-each-ref", "--sort=-committerdate", f"--format={BRANCH_FORMAT}", "refs/heads/"
    )
    current, others = [], []
    for line in filter(None, listed.split("\n")):
        head_mark, ref, tip, tracking_ref, upstream_state, checked_out = line.split("\0")
        branch = ref.removeprefix("refs/heads/"), tip, tracking_ref
        if head_mark == "*":
            current.append(branch)
        elif checked_out or upstream_state != "[gone]":
            others.append(branch)
    is_passing = any(os.path.exists(os.path.join(repo.git_dir, name)) for name in PASSING_STATES)
    if not (current or is_passing) and (head := repo.head()):
        current.append(("HEAD", head.id, ""))
    return [*current, *others]


def ref_paths(repo: Repository) -> Iterator[str]:
    """Yield files and folders of which git replaces or changes one whenever it moves a ref.

    A loose ref is renamed into its folder, so the folders stand for the refs in them.
    """
    yield from (os.path.join(repo.git_dir, name) for name in ("HEAD", "reftable", *PASSING_STATES))
    for name in ("packed-refs", "reftable", "refs", "config", "shallow"):
        yield os.path.join(repo.common_dir, name)
    for kind in ("heads", "remotes", "notes"):
        yield from (folder for folder, _, _ in os.walk(os.path.join(repo.common_dir, "refs", kind)))
