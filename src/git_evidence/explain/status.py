"""The explained verdict on a commit, or on the worktree, by what this repository knows."""

from contextlib import suppress
from typing import TYPE_CHECKING

from git_evidence.explain.explanation import Explanation, explain
from git_evidence.explain.weakened import find_weakened
from git_evidence.gate.decision import Verdict, judge_tree
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.subjects import Target, target_at
from git_evidence.git.history import ShallowHistoryError
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.policy import Policy
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes

if TYPE_CHECKING:
    from git_evidence.model.policy_change import PolicyChange


def judge_here(repo: Repository, commit: Commit) -> Verdict:
    return judge_target(repo, target_at(repo, commit))


def judge_target(repo: Repository, target: Target) -> Verdict:
    notes = current_notes(repo)
    return judge_as_known(repo, notes, DefaultBranch.as_fetched(repo, notes), *target[:3], None)


def explain_commit(repo: Repository, revision: str) -> Explanation:
    return explain_target(repo, target_at(repo, repo.commit(revision)), revision)


def explain_worktree(repo: Repository) -> Explanation:
    from git_evidence.gate.worktree import worktree_target

    return explain_target(repo, worktree_target(repo))


def explain_target(repo: Repository, target: Target, revision: str | None = None) -> Explanation:
    """With no `revision`, it is the worktree."""
    commit, tree, own = target[:3]
    notes = current_notes(repo)
    authority = DefaultBranch.as_fetched(repo, notes)
    verdict = judge_as_known(repo, notes, authority, commit, tree, own, revision or "HEAD")
    explanation = explain(repo, notes, verdict, revision, pending_change(authority, commit, own))
    return explanation._replace(weakened=find_weakened(repo, notes, verdict, authority.tip))


def judge_as_known(
    repo: Repository,
    notes: Notes,
    authority: DefaultBranch,
    commit: Commit | None,
    tree: str,
    own: Policy,
    named: str | None,
) -> Verdict:
    """Witnesses are wanted if the commit was `named` by the default branch or by a tag."""
    asks = (check.witnesses > 1 or check.host_classes for check in own.checks)
    witnessed = named is not None and any(asks) and authority.requires_witnesses(repo.full_ref_name(named))
    verdict = judge_tree(repo, notes, commit, tree, authority.once_merged(commit, own), witnessed)
    try:
        return authority.ratcheted(verdict)
    except ShallowHistoryError as cut:  # a shallow clone may not reach the base
        why, names = (
            f"{cut.message} ({cut.hint})",
            {c.name for c in verdict.policy.checks if c.ratchet},
        )
        checks = [c._replace(no_baseline_reason=why) if c.name in names else c for c in verdict.checks]
        return verdict._replace(checks=checks)


def pending_change(
    authority: DefaultBranch, commit: Commit | None, own: Policy
) -> "PolicyChange | None":
    """What a push would need an approval for."""
    with suppress(ShallowHistoryError):
        change = authority.change(commit, own, False) if commit else None
        return change if change and not change.approval else None
    return None
