"""The verdict on a commit or a range, as a CI job needs it."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.explain.explanation import Explained, explain
from git_evidence.explain.status import pending_change
from git_evidence.explain.weakened import find_weakened
from git_evidence.gate.decision import current_notes, judge_tree
from git_evidence.gate.default_branch import Authority
from git_evidence.gate.policies import policy_of
from git_evidence.git.history import HistoryCut, walk, whole
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import commits_of, ends_of
from git_evidence.model.policy import Policy

EXPLAINED = 20  # refused commits whose stale receipts and hints are looked for


class Question(NamedTuple):
    revision: str  # or a range
    base: str | None = None
    checks: Sequence[str] = ()


def verify(repo: Repository, question: Question, fetch: bool) -> list[Explained]:
    """Newest first."""
    if not fetch:
        return _verify(repo, question)
    from git_evidence.team.fetch import Fetcher

    fetcher = Fetcher(repo)
    fetcher.evidence()
    dots = "..." if "..." in question.revision else ".."
    ends = [fetcher.revision(end) for end in ends_of(repo, question.revision)]
    question = question._replace(revision=dots.join(ends))
    if question.base:
        question = question._replace(base=fetcher.revision(question.base))
    try:
        return _verify(repo, question)
    except HistoryCut:
        fetcher.history()
        return _verify(repo, question)


def _verify(repo: Repository, question: Question) -> list[Explained]:
    notes, named = current_notes(repo), commits_of(repo, question.revision, "verify", "verify")
    if question.base is None:
        authority, others = Authority.as_fetched(repo, notes), []
    else:
        authority = Authority(repo, notes, repo.commit(question.base))
        others = _also_judged(repo, authority, named)
    results: list[Explained] = []
    refused = 0
    for commit in named + others:
        own = policy_of(repo, commit.tree) or Policy()
        if question.base is None:
            policy, change = authority.once_merged(commit, own), None
        else:
            policy, change = own.under(authority.policy), authority.change(commit, own, False)
        verdict = judge_tree(repo, notes, commit, commit.tree, _only(policy, question.checks), True)
        verdict = authority.ratcheted(verdict)._replace(change=change)
        refused += not verdict.admitted
        if results and (verdict.admitted or refused > EXPLAINED):
            results.append(Explained(verdict, {}, [], False))
            continue
        pending = None if question.base else pending_change(authority, commit, own)
        explained = explain(repo, notes, verdict, question.revision, pending)
        weakened = find_weakened(repo, notes, verdict, authority.tip)
        results.append(explained._replace(weakened=weakened))
    return results


def _also_judged(repo: Repository, authority: Authority, named: list[Commit]) -> list[Commit]:
    """What the hooks would judge beside the tip."""
    assert authority.tip
    ruling = authority.policy or policy_of(repo, named[0].tree)
    if not ruling or ruling.gate.commits != "all":
        return []
    new = whole(repo, walk(repo, [named[0].id], [authority.tip.id]), "which commits are new")
    judged = {commit.id for commit in named}
    return [commit for commit in new if commit.id not in judged and policy_of(repo, commit.tree)]


def _only(policy: Policy, names: Sequence[str]) -> Policy:
    if not names:
        return policy
    checks = policy.named(names, "git evidence verify")
    return policy._replace(checks=tuple(check._replace(required=True) for check in checks))
