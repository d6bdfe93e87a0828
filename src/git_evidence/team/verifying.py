"""The verdict on a commit or a range, as a CI job needs it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.explain import verdict_text
from git_evidence.explain.explanation import Explanation, explain
from git_evidence.explain.markdown import fenced
from git_evidence.explain.status import pending_change
from git_evidence.explain.weakened import find_weakened
from git_evidence.gate.decision import judge_tree
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.policies import policy_of
from git_evidence.git.history import (
    ShallowHistoryError,
    is_shallow,
    require_complete_history,
    unshallow,
    walk_commits,
)
from git_evidence.git.objects import Commit
from git_evidence.git.remote import Remote, remote_names
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import resolve_commits, range_ends
from git_evidence.model.phrases import pluralize
from git_evidence.model.policy import Policy
from git_evidence.model.records import is_object_id
from git_evidence.store.pending import current_notes
from git_evidence.system.terminal import as_text
from git_evidence.team.syncing import SyncScope, choose_remote, sync, transport_to

LIMIT = 500_000  # bytes; GitHub takes 1 MiB from a step, and other commands may write some of it

EXPLAINED = 20  # refused commits whose stale receipts and hints are looked for


class VerifyRequest(NamedTuple):
    revision: str  # or a range
    base: str | None = None
    checks: Sequence[str] = ()


def verify(repo: Repository, question: VerifyRequest, fetch: bool) -> list[Explanation]:
    """Newest first."""
    if not fetch:
        return _verify(repo, question)

    fetcher = Fetcher(repo)
    fetcher.evidence()
    dots = "..." if "..." in question.revision else ".."
    ends = [fetcher.revision(end) for end in range_ends(repo, question.revision)]
    question = question._replace(revision=dots.join(ends))
    if question.base:
        question = question._replace(base=fetcher.revision(question.base))
    try:
        return _verify(repo, question)
    except ShallowHistoryError:
        fetcher.history()
        return _verify(repo, question)


def _verify(repo: Repository, question: VerifyRequest) -> list[Explanation]:
    notes, named = current_notes(repo), resolve_commits(repo, question.revision, "verify", "verify")
    if question.base is None:
        authority, others = DefaultBranch.as_fetched(repo, notes), []
    else:
        authority = DefaultBranch(repo, notes, repo.commit(question.base))
        others = _also_judged(repo, authority, named)
    results: list[Explanation] = []
    refused = 0
    for commit in named + others:
        own = policy_of(repo, commit.tree) or Policy()
        if question.base is None:
            policy, change = authority.once_merged(commit, own), None
        else:
            policy, change = own.with_gate_of(authority.policy), authority.change(commit, own, False)
        verdict = judge_tree(repo, notes, commit, commit.tree, _only(policy, question.checks), True)
        verdict = authority.ratcheted(verdict)._replace(change=change)
        refused += not verdict.admitted
        if results and (verdict.admitted or refused > EXPLAINED):
            results.append(Explanation(verdict, {}, [], False))
            continue
        pending = None if question.base else pending_change(authority, commit, own)
        explanation = explain(repo, notes, verdict, question.revision, pending)
        weakened = find_weakened(repo, notes, verdict, authority.tip)
        results.append(explanation._replace(weakened=weakened))
    return results


def _also_judged(repo: Repository, authority: DefaultBranch, named: list[Commit]) -> list[Commit]:
    """What the hooks would judge beside the tip."""
    assert authority.tip
    ruling = authority.policy or policy_of(repo, named[0].tree)
    if not ruling or ruling.gate.commits != "all":
        return []
    new = require_complete_history(
        repo, walk_commits(repo, [named[0].id], [authority.tip.id]), "which commits are new"
    )
    judged = {commit.id for commit in named}
    return [commit for commit in new if commit.id not in judged and policy_of(repo, commit.tree)]


def _only(policy: Policy, names: Sequence[str]) -> Policy:
    if not names:
        return policy
    checks = policy.named(names, "git evidence verify")
    return policy._replace(checks=tuple(check._replace(required=True) for check in checks))


class Fetcher:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._remote = choose_remote(repo, None)

    def evidence(self) -> None:
        sync(self._repo, self._remote, SyncScope(publish=False))

    def revision(self, name: str) -> str:
        """Gets a commit that is not here, and brings a remote's branch up to date.

        Gives the name that it has here: for what only the remote had, a tracking ref or an id.
        """
        if name.endswith("/HEAD"):
            name = self._repo.full_ref_name(name) or name
        short, here = name.removeprefix("refs/remotes/"), self._repo.find_commit(name)
        if not re.fullmatch(r"[^\s~^:?*\[\\]+(?<!HEAD)", name) or "@{" in name:
            if not here and is_shallow(self._repo):  # such as HEAD~2
                self.history()
            return name
        remote = next((r for r in remote_names(self._repo) if short.startswith(f"{r}/")), None)
        if remote is None and here:
            return name
        # An existing history is never cut shorter, and a new one is no longer than is needed.
        depth = ("--depth=1",) if is_shallow(self._repo) and not here else ()
        transport = transport_to(self._repo, remote or self._remote)
        if is_object_id(name):
            transport.fetch(name, options=depth)
            return name
        if remote:
            ref = f"refs/heads/{short.removeprefix(f'{remote}/')}"
        else:  # a branch first, so that no tag can pass for the default branch
            meanings = (name, f"refs/heads/{name}", f"refs/tags/{name}")
            tips = transport.refs(*meanings).tips
            if not (ref := next((one for one in meanings if one in tips), "")):
                return name
            if not ref.startswith("refs/heads/"):
                transport.fetch(ref, options=depth)
                return tips[ref]
        tracking = Remote(self._repo, transport.name).tracking_ref(ref)
        transport.fetch(f"+{ref}:{tracking}", options=depth)
        return tracking

    def history(self) -> None:
        unshallow(self._repo, self._remote)


def summary(results: Sequence[Explanation]) -> str:
    """Refusals come first. All that a note or a commit says is inside a code block."""
    refused = [one for one in results if not one.verdict.admitted]
    outcome = f"{len(refused)} of {len(results)} refused" if refused else "admitted"
    parts = [f"### git-evidence: {'refused' if refused and len(results) == 1 else outcome}\n"]
    room = LIMIT
    for shown, one in enumerate([*refused, *(one for one in results if one.verdict.admitted)]):
        block = fenced(as_text([*verdict_text.full(one), *verdict_text.advice(one)]))
        if (room := room - len(block.encode())) < 0:
            parts.append(f"The job's log has {pluralize(len(results) - shown, 'more commit')}.\n")
            break
        parts.append(block)
    return "\n" + "\n".join(parts)
