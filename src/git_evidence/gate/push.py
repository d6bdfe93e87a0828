"""Chooses which commits of a push to judge, and judges them. Both hooks do this."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import DefaultBranch, default_branch_at
from git_evidence.gate.policies import policy_of
from git_evidence.gate.prefetch import prefetch_policies, prefetched
from git_evidence.gate.subjects import Target
from git_evidence.git.history import walk_commits
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.plumbing import in_batches
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, git
from git_evidence.model.policy import GateSettings, Policy
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.refs import RefUpdate, review_target
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.store.notes import Notes


class DestinationHead(NamedTuple):
    """The default branch of the repository that a push goes to."""

    refs: tuple[str, ...]  # as in DefaultBranch
    tip: Commit | None
    is_current: bool = True  # False if it comes from a tracking ref, which may be out of date


class Destination(Protocol):
    """The repository that a push goes to."""

    @property
    def head(self) -> DestinationHead: ...

    def default_branch_contains(self, commit: Commit) -> bool: ...


class PushedCommit(NamedTuple):
    """One judged commit of one pushed ref."""

    update: RefUpdate
    commit: Commit
    outcome: Verdict | PolicyError
    only_warn: bool = False  # the gate has mode = "warn"
    is_excused: bool = False  # it is not admitted, but the default branch already holds it

    @property
    def admitted(self) -> bool:
        return isinstance(self.outcome, Verdict) and self.outcome.admitted

    @property
    def failed_checks(self) -> list[CheckVerdict]:
        """The checks that refuse because a failure stands."""
        checks = self.outcome.checks if isinstance(self.outcome, Verdict) else []
        return [c for c in checks if c.refuses and c.state == CheckState.FAIL and c.failures]


class Push:
    """The ref updates of one push, and the verdicts on their commits."""

    def __init__(
        self, repo: Repository, notes: Notes, destination: Destination, updates: Sequence[RefUpdate]
    ) -> None:
        self._repo = repo
        self.notes = notes
        self._destination = destination
        self.updates = updates

    @cached_property
    def tips(self) -> list[tuple[RefUpdate, Commit]]:
        """The updates that move one of the project's refs to a commit, each with that commit."""
        updates = (update for update in self.updates if not update.is_evidence_ref)
        return [(u, tip) for u in updates if u.new and (tip := self._peel_to_commit(u.new))]

    @cached_property
    def default_branch(self) -> DefaultBranch:
        head = self._destination.head
        return default_branch_at(self._repo, head.tip, head.refs)

    @cached_property
    def judged(self) -> list[PushedCommit]:
        """The commits whose verdicts decide the push."""
        return [commit for commit in self._all_judged if not commit.is_excused]

    @property
    def is_admitted(self) -> bool:
        """Whether the evidence admits every commit, without the help of mode = "warn"."""
        return all(commit.admitted for commit in self.judged)

    @property
    def is_refused(self) -> bool:
        return not all(commit.admitted or commit.only_warn for commit in self.judged)

    @property
    def lacks_outcomes(self) -> bool:
        """Whether a ratchet refuses for want of tests' outcomes, which the remote may have."""
        verdicts = (c.outcome for c in self.judged if isinstance(c.outcome, Verdict))
        shortfalls = (c.ratchet_shortfall for v in verdicts for c in v.checks if c.refuses)
        return any(shortfall and shortfall.missing_at for shortfall in shortfalls)

    @property
    def failing_tags(self) -> list[PushedCommit]:
        """The tags that go through with a standing failure, as the default branch holds them."""
        excused = (commit for commit in self._all_judged if commit.is_excused)
        return [commit for commit in excused if commit.update.is_tag and commit.failed_checks]

    @cached_property
    def release_gates(self) -> list[GateSettings]:
        """The gate of each gated ref in the push that is the default branch or a tag."""
        releases = (t for t in self.tips if self.default_branch.requires_witnesses(t[0].ref))
        return [gate for update, tip in releases if (gate := self._gate_for(update, tip))]

    def with_notes(self, notes: Notes) -> "Push":
        """Return the same push, to be judged by these notes unless they are the same too."""
        if notes.fanout.root == self.notes.fanout.root:
            return self
        return Push(self._repo, notes, self._destination, self.updates)

    def already_pushed(self, update: RefUpdate) -> list[str]:
        """Return the commits whose history is not new with this update."""
        tip = self.default_branch.tip
        return list(filter(None, (update.old, tip.id if tip else None)))

    @cached_property
    def _all_judged(self) -> list[PushedCommit]:
        prefetch_policies(self._repo, (tip for _, tip in self.tips))
        return [commit for update, tip in self.tips for commit in self._judge_ref(update, tip)]

    def _gate_for(self, update: RefUpdate, tip: Commit) -> GateSettings | None:
        """Return the gate that rules the update, or None if its ref is not gated."""
        policy = self._default_branch_for(update).policy or self._policy_or_error(tip) or Policy()
        if isinstance(policy, PolicyError):
            return GateSettings()  # it cannot say which refs are gated, so any ref is
        # A review is matched as its branch. In all else it is a topic, since it moves no branch.
        target = review_target(update.ref, self.default_branch.refs[:1])
        is_covered = policy.gate.covers(update.ref, target or update.ref)
        is_gated = is_covered or self.default_branch.would_be_replaced_by(update.ref)
        return policy.gate if is_gated else None

    def _judge_ref(self, update: RefUpdate, tip: Commit) -> Iterator[PushedCommit]:
        """Judge the ref's new tip and, under commits = "all", its other new commits."""
        if not (gate := self._gate_for(update, tip)):
            return
        branch = self._default_branch_for(update)
        replaces_tip = branch.is_stand_in or update.ref in branch.refs

        def judge_commit(commit: Commit, policy: Policy | PolicyError | None) -> PushedCommit:
            outcome = self._outcome(update, branch, commit, policy, replaces_tip and commit == tip)
            return PushedCommit(update, commit, outcome, gate.mode == "warn")

        judged_tip = judge_commit(tip, self._policy_or_error(tip))
        # Asking what the remote has is slow, so it is done only to excuse a refusal.
        if judged_tip.admitted or not self._destination.default_branch_contains(tip):
            yield judged_tip
        else:
            yield judged_tip._replace(is_excused=True)
            if replaces_tip and tip != self.default_branch.tip:
                yield from _refusal_of_rewind(judged_tip)
        if gate.commits == "all":
            for commit in self._new_commits(tip, update):
                if commit.id != tip.id and (policy := self._policy_or_error(commit)):
                    yield judge_commit(commit, policy)

    def _outcome(
        self,
        update: RefUpdate,
        branch: DefaultBranch,
        commit: Commit,
        policy: Policy | PolicyError | None,
        replaces_tip: bool,
    ) -> Verdict | PolicyError:
        if isinstance(policy, PolicyError):
            return policy
        try:
            return judge(
                self._repo,
                self.notes,
                branch,
                Target(commit, commit.tree, policy or Policy()),
                needs_witnesses=branch.requires_witnesses(update.ref),
                replaces_tip=replaces_tip,
            ).decided()
        except PolicyError as error:  # a check's inputs match no file
            return error

    def _default_branch_for(self, update: RefUpdate) -> DefaultBranch:
        branch = self.default_branch
        if not branch.tip and update.old and (old := read_commit(self._repo.objects, update.old)):
            return branch.with_stand_in(self._repo, old)
        return branch

    def _new_commits(self, tip: Commit, update: RefUpdate) -> Iterator[Commit]:
        read_ahead = self._repo.objects.read_ahead
        commits = walk_commits(self._repo, [tip.id], self.already_pushed(update))
        for batch in in_batches(prefetched(self._repo, commits)):
            read_ahead(commit.tree for commit in batch)
            self.notes.fanout.read_ahead((key for c in batch for key in (c.id, c.tree)), read_ahead)
            yield from batch

    def _peel_to_commit(self, object_id: str) -> Commit | None:
        """Return the commit that the object is or tags, or None for a tag of a tree or a blob."""
        commit = read_commit(self._repo.objects, object_id)
        if commit is None and self._repo.objects.read(object_id) is None:
            raise EvidenceError(f"the pushed object {object_id} is not here", Hint(git("fsck")))
        return commit

    def _policy_or_error(self, commit: Commit) -> Policy | PolicyError | None:
        try:
            return policy_of(self._repo, commit.tree)
        except PolicyError as error:
            return error


def _refusal_of_rewind(judged: PushedCommit) -> Iterator[PushedCommit]:
    """Yield what still refuses moving the default branch back to one of its own commits.

    That commit needs no receipts, but a return to an older policy needs an approval.
    """
    if isinstance(judged.outcome, PolicyError):
        yield judged
    elif judged.outcome.unapproved_change:
        yield judged._replace(outcome=judged.outcome._replace(checks=[]))
