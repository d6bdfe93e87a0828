"""Finds the subjects that may still need a verdict: those of reachable commits and of worktrees."""

from collections.abc import Iterator
from contextlib import suppress

from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import subject_of
from git_evidence.gate.worktree import open_worktree
from git_evidence.git.history import walk_commits
from git_evidence.git.outbox import prepare_outbox
from git_evidence.git.outbox_repository import OutboxRepository
from git_evidence.git.plumbing import in_batches
from git_evidence.git.reachable import (
    WorktreeHead,
    stash_bases,
    trees_among,
    user_tips,
    worktree_heads,
)
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import staged_tree
from git_evidence.git.unfinished import commits_of_unfinished_operations
from git_evidence.ledger.on_the_way import replies_on_the_way
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.prune.rules import SubjectsInUse
from git_evidence.store.local_records import recent_receipts
from git_evidence.store.notes import Notes
from git_evidence.system.scratch import scratch_folder


class UsageScanner:
    """Collects the subjects in use. Without `find_narrowed`, it reads no commit's files."""

    def __init__(self, repo: Repository, find_narrowed: bool) -> None:
        self._repo = repo
        self._find_narrowed = find_narrowed
        self._tips: set[str] = set()
        self._has_scanned_worktrees = False
        self._subjects: set[str] = set()
        self._unnarrowed_commits: set[str] = set()
        self._unknown_worktree_heads: set[str] = set()

    def scan(self) -> SubjectsInUse:
        """Return the subjects in use. A later call adds only the commits that are new by then."""
        if not self._has_scanned_worktrees:
            # Worktrees come before refs, so that a commit made meanwhile is seen in one or both.
            self._has_scanned_worktrees = True
            for checkout in worktree_heads(self._repo):
                self._add_worktree(checkout)
        # Aborting a rebase or the like also restores the edits and untracked files of that time.
        self._unknown_worktree_heads |= (suspended := commits_of_unfinished_operations(self._repo))
        if new := (suspended | user_tips(self._repo)) - self._tips:
            self._add_history(new)
            # No commit has a stash's tree together with its untracked files.
            self._unknown_worktree_heads.update(stash_bases(self._repo))
            self._tips |= new
        return SubjectsInUse(self._subjects, self._unnarrowed_commits, self._unknown_worktree_heads)

    def add_claims_on_the_way(self) -> None:
        """Add the trees of the claims that led to the commits which `scan` has found."""
        commits = list(walk_commits(self._repo, self._tips))
        for replies in replies_on_the_way(self._repo, Notes(self._repo.objects), commits).values():
            self._subjects.update(t for r in replies for t in (r.subject, r.patched_tree) if t)

    def _add_history(self, tips: set[str]) -> None:
        repo = self._repo
        self._subjects |= trees_among(repo, tips)
        for batch in in_batches(walk_commits(repo, tips, self._tips)):
            self._subjects.update(commit.tree for commit in batch)
            if not self._find_narrowed:
                continue
            repo.objects.read_ahead(commit.tree for commit in batch)
            for commit in batch:
                try:
                    policy = policy_of(repo, commit.tree) or Policy()
                except PolicyError:
                    self._unnarrowed_commits.add(commit.id)
                else:
                    self._subjects.update(_check_subjects(repo, policy, commit.tree))

    def _add_worktree(self, checkout: WorktreeHead) -> None:
        """Add the subjects of a worktree's files and of its index.

        The snapshot's objects go to a temporary folder, so nothing is written to the repository.
        """
        try:
            with (
                Repository(checkout.path, self._repo.outside_env) as real,
                scratch_folder() as folder,
            ):
                if real.common_dir != self._repo.common_dir:
                    raise EvidenceError("another repository is in its place")
                prepare_outbox(real, folder)
                with OutboxRepository(real, folder) as temporary:
                    self._subjects.update(_subjects_on_disk(temporary, checkout.head))
                    self._subjects.update(_staged_subjects(temporary))
        except (EvidenceError, OSError):
            self._unknown_worktree_heads.add(checkout.head)


def _subjects_on_disk(repo: Repository, head: str) -> Iterator[str]:
    """Yield the worktree's subjects, with and without the files that the last run created.

    A commit may well leave those files out.
    """
    receipts = recent_receipts(repo, Notes(repo.objects))
    last = next((receipt for receipt in receipts if (receipt.commit or "") == head), None)
    last_products = [*last.outputs, *last.created_paths] if last else []
    variants = [((), False), ((), True), (tuple(last_products), True)]
    for products, as_last_run in dict.fromkeys(variants):
        with open_worktree(repo, products, as_last_run, only_to_judge=True) as worktree:
            yield worktree.snapshot.tree
            yield from _check_subjects(repo, worktree.policy, worktree.snapshot.tree)


def _staged_subjects(repo: Repository) -> Iterator[str]:
    yield (tree := staged_tree(repo))
    yield from _check_subjects(repo, policy_of(repo, tree) or Policy(), tree)


def _check_subjects(repo: Repository, policy: Policy, tree: str) -> Iterator[str]:
    """Yield each check's subject. A mistake in one check does not hide the others' subjects."""
    for check in policy.checks:
        with suppress(PolicyError):
            yield subject_of(repo, check, tree)
