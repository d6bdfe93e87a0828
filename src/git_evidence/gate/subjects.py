"""Finds a check's subject: the whole tree, or the part of it that the check's `inputs` select."""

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
    from git_evidence.model.pathspec import Pathspec


class Target(NamedTuple):
    """A tree to test or judge, with its policy: a commit's tree, or a snapshot of a worktree."""

    commit: Commit | None  # for a snapshot, the worktree's HEAD
    tree: str
    policy: Policy
    uncommitted: Sequence[str] = ()  # the paths in which it differs from the commit
    status: Sequence[str] = ()  # what `git status --porcelain` said of the first of those
    hidden_paths: Sequence[str] = ()  # those that assume-unchanged or skip-worktree hid from git
    absent_count: int = 0  # how many tracked paths were not checked out

    @property
    def dirty(self) -> bool:
        return self.commit is None or self.commit.tree != self.tree

    @property
    def hidden_edits(self) -> list[str]:
        """The uncommitted paths that `git status` does not show."""
        return sorted(set(self.uncommitted) & set(self.hidden_paths))


def target_at(repo: Repository, commit: Commit) -> Target:
    return Target(commit, commit.tree, policy_of(repo, commit.tree) or Policy())


def subject_of(repo: Repository, check: Check, tree: str) -> str:
    """Return the id of the check's subject. Raises PolicyError if a pathspec matches no file."""
    if not check.is_narrowed:
        return tree
    for one in (*check.needed_tables, check):
        subject, unused = _narrow(_narrower_for(repo, one), tree)
        if unused:
            raise _unmatched_inputs_error(one, unused)
    if check.needs:
        return _narrow(_narrower_for(repo, check, *check.needed_tables), tree)[0]
    return subject


@lru_cache(maxsize=1 << 14)  # a range's subjects are found when it is planned, and when judged
def _narrow(narrower: "Narrower", tree: str) -> tuple[str, list["Pathspec"]]:
    return narrower.narrow(tree)


def _unmatched_inputs_error(check: Check, unused: Sequence["Pathspec"]) -> PolicyError:
    from git_evidence.model.pattern_mistakes import unmatched_pathspec_advice  # spares the hook

    pathspec = unused[0].text if unused[0].text in check.inputs else " ".join(check.inputs)
    advice = "correct that pathspec, or remove it, in each commit that has it"
    if probable_fix := unmatched_pathspec_advice(unused[0].text):
        advice += f"; {probable_fix}"
    if check.dir != ".":
        advice += f"; they start in {check.dir}, or at the root after :/"
    problem = f"checks.{check.name}.inputs: '{pathspec}' matches no file in the tree"
    return PolicyError(problem, advice)


def store_subject(repo: Repository, check: Check, tree: str) -> None:
    """Write the tree objects of a narrowed subject, which `subject_of` only hashes."""
    if check.is_narrowed:
        from git_evidence.git.batch import BatchObjects  # spares a hook that only reads

        with BatchObjects(repo) as objects:
            _narrower_for(repo, check, *check.needed_tables).store(objects, tree)


def narrowed_subjects(repo: Repository, policy: Policy, tree: str) -> dict[str | None, str]:
    """Return the subjects of the checks that have `inputs`, by name.

    An optional check whose inputs match nothing is left out, so that it blocks no other check.
    """
    subjects = {}
    for check in (check for check in policy.checks if check.is_narrowed):
        try:
            subjects[check.name] = subject_of(repo, check, tree)
        except PolicyError:
            if check.required:
                raise
    return subjects


def subjects_in(repo: Repository, tree: str) -> list[str]:
    """Return the tree's id, followed by the narrowed subjects of its checks."""
    try:
        narrowed = narrowed_subjects(repo, policy_of(repo, tree) or Policy(), tree)
    except PolicyError:
        return [tree]
    return list(dict.fromkeys([tree, *narrowed.values()]))


def _narrower_for(repo: Repository, *checks: Check) -> "Narrower":
    return _narrower(repo.objects, *sorted({(check.dir, check.inputs) for check in checks}))


@lru_cache(maxsize=8192)  # enough for every check of a large policy
def _narrower(objects: ObjectStore, *inputs_by_dir: tuple[str, tuple[str, ...]]) -> "Narrower":
    # Imported here, to spare the hook where no check has `inputs`.
    from git_evidence.git.narrow import Narrower
    from git_evidence.model.pathspec import parse_pathspec

    sets = (
        tuple(parse_pathspec(text, directory) for text in inputs)
        for directory, inputs in inputs_by_dir
    )
    return Narrower(objects, *sets)
