"""Finds what a tree changes in the policy, and looks for an approval of that change."""

from contextlib import suppress
from itertools import chain

from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import last_readable_policy, policy_of
from git_evidence.gate.prefetch import prefetch_with_parents
from git_evidence.gate.signatures import signature_lookup
from git_evidence.gate.subjects import Target
from git_evidence.git.history import require_complete_history, walk_commits
from git_evidence.git.objects import Commit, commit_by_id, entry_at
from git_evidence.git.repository import Repository
from git_evidence.model.policy import POLICY_FILE, Policy
from git_evidence.model.policy_change import (
    PolicyStep,
    equivalent_steps,
    needs_approval,
    policy_digest,
    was_undone,
)
from git_evidence.model.policy_file import PolicyError
from git_evidence.model.records import Approval, approval_key
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import PolicyChange
from git_evidence.store.notes import Notes

ALREADY_USED = "the default branch has made this change since, and has changed it again"
OTHER_START = "it is of a change from another policy"


def find_policy_change(
    repo: Repository,
    notes: Notes,
    default_branch: DefaultBranch,
    target: Target,
    replaces_tip: bool = False,
) -> PolicyChange | None:
    """Return the target's change to the policy, if it needs an approval, with any approval found.

    A policy that asks for no less than the default branch's needs none, wherever its branch
    began. With several merge bases, an unapproved change is returned before an approved one.
    """
    tip, at_tip = default_branch.tip, default_branch.policy
    if not (tip and at_tip and needs_approval(at_tip, _compared_with(repo, at_tip, tip, target))):
        return None
    bases = default_branch.bases_of(repo, target.commit, replaces_tip)
    is_unrelated = not bases and target.policy != Policy()  # such a history may have no policy
    if is_unrelated or any(_could_restore_a_key(repo, at_tip, b, target.tree) for b in bases):
        bases = [tip]
    changes = []
    for base in bases:
        old = last_readable_policy(repo, base)
        if old and needs_approval(old, new := _compared_with(repo, old, base, target)):
            commit = target.commit
            diverged = base == tip and not (commit and repo.is_ancestor(tip.id, commit.id))
            needs_base_option = diverged or default_branch.is_stand_in
            change = PolicyChange(base.id, old, new, needs_base_option, at_tip.gate.approvers)
            changes.append(_with_approval(repo, notes, change, tip, at_tip))
    return min(changes, key=lambda change: bool(change.approval), default=None)


def _compared_with(repo: Repository, old: Policy, base: Commit, target: Target) -> Policy:
    """Return the target's policy, with the folders that have left its stanzas since the base."""
    if not old.written:
        return target.policy
    from git_evidence.gate.stanzas import with_escaped_checks  # spares a policy without `each`

    return with_escaped_checks(repo, old, base.tree, target.policy, target.tree)


def _could_restore_a_key(repo: Repository, at_tip: Policy, base: Commit, tree: str) -> bool:
    """Return whether merging the tree's signers file could add a key that no diff of it shows.

    Git merges that file as text. So an edit can put a key on the default branch unseen, if the
    base's policy does not use the file, or lists a key that has been revoked since.
    """
    if not (path := at_tip.gate.signers):
        return False
    at_base = last_readable_policy(repo, base) or Policy()
    if at_base.gate.signers == path and set(at_base.signers) <= set(at_tip.signers):
        return False
    return entry_at(repo.objects, base.tree, path) != entry_at(repo.objects, tree, path)


def _with_approval(
    repo: Repository, notes: Notes, change: PolicyChange, tip: Commit, at_tip: Policy
) -> PolicyChange:
    """Add the approval that counts for the change, or else the reasons why none does.

    An approval of the step from the tip's policy counts too, since a merge takes that step.
    """
    objections: dict[Approval, str] = {}
    for step in equivalent_steps([change.old, at_tip], change.new):
        new_digest = policy_digest(step.new)
        note = notes.on(approval_key(new_digest, tip.id))
        trust = Trust(at_tip.gate, signature_lookup(repo, at_tip, note.records))
        for approval in reversed(note.of_kind(Approval)):
            if approval.new_digest != new_digest:
                continue
            if approval.old_digest != policy_digest(step.old):
                objections.setdefault(approval, OTHER_START)
            elif objection := trust.objection(approval):
                objections[approval] = objection
            elif _was_used_and_reverted(repo, approval, step, tip, at_tip):
                objections[approval] = ALREADY_USED
            else:
                signers = trust.signature_of(approval).names
                return change._replace(approval=approval, signers=signers)
    return change._replace(objections=tuple(objections.items()))


def _was_used_and_reverted(
    repo: Repository, approval: Approval, step: PolicyStep, tip: Commit, at_tip: Policy
) -> bool:
    """Return whether the default branch made part of the change after the approval, and undid it.

    If a key was added and later revoked, adding it again needs a new approval. Where the commit
    at which the approval was given is not in this clone, the whole history is searched.
    """
    given_at = commit_by_id(repo.objects, approval.after)
    if given_at == tip:
        return False
    start = [given_at] if given_at else []
    paths = {POLICY_FILE, *filter(None, (policy.gate.signers for policy in (*step, at_tip)))}
    before = [commit.id for commit in start]
    # A walk that is limited to paths reads every commit's tree, and fetches none.
    prefetch_with_parents(repo, chain(start, walk_commits(repo, [tip.id], before)))
    walk = walk_commits(repo, [tip.id], before, list(paths))
    since = require_complete_history(repo, walk, "whether the approval was used already")
    for commit in start + since:
        with suppress(PolicyError):
            if was_undone(step, policy_of(repo, commit.tree) or Policy(), at_tip):
                return True
    return False
