"""The gate's verdict on a commit or on the worktree, from the evidence in this clone."""

from git_evidence.explain.explanation import Explanation, explain
from git_evidence.explain.weakened import find_weakened
from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.gate.subjects import Target, target_at
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.store.pending import current_notes


def judge_commit(repo: Repository, commit: Commit) -> Verdict:
    return judge_target(repo, target_at(repo, commit))


def judge_target(repo: Repository, target: Target) -> Verdict:
    """File any pending records, and return the verdict for a branch that needs no witnesses."""
    return judge(repo, current_notes(repo), fetched_default_branch(repo, "HEAD"), target)


def explain_commit(repo: Repository, revision: str) -> Explanation:
    return explain_target(repo, target_at(repo, repo.commit(revision)), revision)


def explain_worktree(repo: Repository) -> Explanation:
    return explain_target(repo, worktree_to_judge(repo))


def explain_target(repo: Repository, target: Target, revision: str | None = None) -> Explanation:
    """File any pending records, then judge and explain. With no `revision`, it is the worktree."""
    notes = current_notes(repo)
    default_branch = fetched_default_branch(repo, revision or "HEAD")
    # Witnesses are needed only on the default branch and on tags.
    has_witnesses = any(c.witnesses > 1 or c.host_classes for c in target.policy.checks)
    needs_witnesses = has_witnesses and default_branch.requires_witnesses(
        repo.full_ref_name(revision or "HEAD")
    )
    verdict = judge(repo, notes, default_branch, target, needs_witnesses=needs_witnesses)
    explanation = explain(repo, notes, verdict, of_worktree=revision is None)
    return explanation._replace(weakened=find_weakened(repo, notes, verdict, default_branch))
