"""A check's subject in a tree: that tree, or the part of it that the check's `inputs` select."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.gate.policies import policy_of
from git_evidence.git.objects import Commit, ObjectStore
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Check, Policy
from git_evidence.model.policy_file import PolicyError

if TYPE_CHECKING:
    from git_evidence.git.narrow import Narrower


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


def subject_of(repo: Repository, check: Check, tree: str) -> str:
    if not check.inputs:
        return tree
    subject, unused = _narrower(repo.objects, check.dir, check.inputs).narrow(tree)
    if not unused:
        return subject
    what = unused[0].text if unused[0].text in check.inputs else " ".join(check.inputs)
    start = f"; they start in {check.dir}, or at the root after :/" if check.dir != "." else ""
    raise PolicyError(
        f"checks.{check.name}.inputs: '{what}' matches no file in the tree",
        f"correct that pathspec, or remove it, in each commit that has it{start}",
    )


def store_subject(repo: Repository, check: Check, tree: str) -> None:
    if check.inputs:
        from git_evidence.git.batch import BatchObjects

        with BatchObjects(repo) as objects:
            narrower = _narrower(repo.objects, check.dir, check.inputs)
            narrower.store(objects, narrower.narrow(tree)[0])


def narrowed_subjects(repo: Repository, policy: Policy, tree: str) -> dict[str | None, str]:
    """Of the checks that have `inputs`. An optional check's mistake holds no other check up."""
    subjects = {}
    for check in (check for check in policy.checks if check.inputs):
        try:
            subjects[check.name] = subject_of(repo, check, tree)
        except PolicyError:
            if check.required:
                raise
    return subjects


def subjects_in(repo: Repository, tree: str) -> list[str]:
    """The tree, and then all else that the evidence for it is filed on."""
    try:
        narrowed = narrowed_subjects(repo, policy_of(repo, tree) or Policy(), tree)
    except PolicyError:
        return [tree]
    return list(dict.fromkeys([tree, *narrowed.values()]))


@lru_cache(maxsize=64)
def _narrower(objects: ObjectStore, directory: str, inputs: tuple[str, ...]) -> "Narrower":
    from git_evidence.git.narrow import Narrower

    return Narrower(objects, Check(None, (), directory, inputs=inputs).pathspecs)
