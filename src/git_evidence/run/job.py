"""One check on one tree, as it is asked for."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Check, Policy


class Target(NamedTuple):
    """A tree to test: a commit's, or a snapshot made on that commit."""

    commit: Commit | None
    tree: str
    policy: Policy
    uncommitted: Sequence[str] = ()  # the paths in which it differs from the commit
    status: Sequence[str] = ()  # what `git status --porcelain` said of the first of those
    marked: Sequence[str] = ()  # the files that assume-unchanged or skip-worktree hid from git
    absent: int = 0  # how many paths the worktree lacked

    @property
    def dirty(self) -> bool:
        return self.commit is None or self.commit.tree != self.tree


def target_at(repo: Repository, commit: Commit) -> Target:
    return Target(commit, commit.tree, policy_of(repo, commit.tree) or Policy())


class Job(NamedTuple):
    target: Target
    check: Check
    subject: str
    in_force: Policy  # whose gate and signers count


class Circumstances(NamedTuple):
    host_class: str
    model_channel: str = "none"
    hidden: bool = False  # whether the receipt keeps out the host's name, the user and full paths
    host: str | None = None  # to run on, as ssh knows it
    fields: Mapping[str, Any] = {}  # more for the receipt
    is_experiment: bool = False  # for `freeze`, `try` or `prove`
