"""The subjects that a verdict may yet be asked for: of each reachable commit, and each worktree."""

from collections.abc import Iterator
from contextlib import suppress

from git_evidence.gate.policies import policy_of
from git_evidence.gate.subjects import subject_of
from git_evidence.gate.worktree import open_worktree
from git_evidence.git.history import walk_commits
from git_evidence.git.outbox import prepare_outbox
from git_evidence.git.unfinished import commits_of_unfinished_operations
from git_evidence.git.plumbing import in_batches
from git_evidence.git.reachable import (
    WorktreeHead,
    stash_bases,
    trees_among,
    user_tips,
    worktree_heads,
)
from git_evidence.git.read_only_repository import OutboxRepository
from git_evidence.git.repository import Repository
from git_evidence.git.snapshot import staged_tree
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.prune.rules import SubjectsInUse
from git_evidence.store.notes import Notes
from git_evidence.store.recent import recent_receipts
from git_evidence.system.scratch import scratch_folder


class InUse:
    """Without `narrows`, it reads no commit's files."""

    def __init__(self, repo: Repository, narrows: bool) -> None:
        self._repo = repo
        self._narrows = narrows
        self._tips: set[str] = set()
        self._has_looked = False
        self._subjects: set[str] = set()
        self._unnarrowed: set[str] = set()
        self._unseen: set[str] = set()

    def reach(self) -> SubjectsInUse:
        """Asked again, it adds the commits that have come since."""
        if not self._has_looked:  # first, so that what is committed meanwhile is in one of the two
            self._has_looked = True
            for checkout in worktree_heads(self._repo):
                self._add_worktree(checkout)
        # An abort also brings back the edits and untracked files that were there with these.
        self._unseen |= (parked := commits_of_unfinished_operations(self._repo))
        if new := (parked | user_tips(self._repo)) - self._tips:
            self._add_history(new)
            # No commit has a stash's tree together with its untracked files.
            self._unseen.update(stash_bases(self._repo))
            self._tips |= new
        return SubjectsInUse(self._subjects, self._unnarrowed, self._unseen)

    def _add_history(self, tips: set[str]) -> None:
        repo = self._repo
        self._subjects |= trees_among(repo, tips)
        for batch in in_batches(walk_commits(repo, tips, self._tips)):
            self._subjects.update(commit.tree for commit in batch)
            if not self._narrows:
                continue
            repo.objects.read_ahead(commit.tree for commit in batch)
            for commit in batch:
                try:
                    policy = policy_of(repo, commit.tree) or Policy()
                except PolicyError:
                    self._unnarrowed.add(commit.id)
                else:
                    self._subjects.update(_narrowed(repo, policy, commit.tree))

    def _add_worktree(self, checkout: WorktreeHead) -> None:
        """Its snapshot's objects go to a temporary folder, so that nothing is written here."""
        try:
            with (
                Repository(checkout.path, self._repo.outside_env) as real,
                scratch_folder() as folder,
            ):
                if real.common_dir != self._repo.common_dir:
                    raise EvidenceError("another repository is in its place")
                prepare_outbox(real, folder)
                with OutboxRepository(real, folder) as there:
                    self._subjects.update(_on_disk(there, checkout.head))
                    self._subjects.update(_staged(there))
        except (EvidenceError, OSError):
            self._unseen.add(checkout.head)


def _on_disk(repo: Repository, head: str) -> Iterator[str]:
    """As it is, and less what the last run left in it, which a commit may well leave out."""
    on_head = (r for r in recent_receipts(repo, Notes(repo.objects)) if (r.commit or "") == head)
    last = next(on_head, None)
    made = [*last.outputs, *last.created_paths] if last else []
    for products, as_last_run in dict.fromkeys([((), False), ((), True), (tuple(made), True)]):
        with open_worktree(repo, products, as_last_run) as worktree:
            yield worktree.snapshot.tree
            yield from _narrowed(repo, worktree.policy, worktree.snapshot.tree)


def _staged(repo: Repository) -> Iterator[str]:
    yield (tree := staged_tree(repo))
    yield from _narrowed(repo, policy_of(repo, tree) or Policy(), tree)


def _narrowed(repo: Repository, policy: Policy, tree: str) -> Iterator[str]:
    """One check's mistake hides no other check's subject."""
    for check in policy.checks:
        with suppress(PolicyError):
            yield subject_of(repo, check, tree)
