"""Judges a commit or a range for a CI job, fetching first what its clone lacks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from git_evidence.explain import status_text, verdict_text
from git_evidence.explain.explanation import Explanation, explain
from git_evidence.explain.markdown import fenced
from git_evidence.explain.newcomer_hints import contributor_hints
from git_evidence.explain.weakened import find_weakened
from git_evidence.gate.approvals import find_policy_change
from git_evidence.gate.decision import Verdict, judge
from git_evidence.gate.default_branch import (
    DefaultBranch,
    default_branch_at,
    fetched_default_branch,
)
from git_evidence.gate.policies import policy_of
from git_evidence.gate.prefetch import prefetched
from git_evidence.gate.subjects import Target, target_at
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
from git_evidence.git.revisions import range_ends, resolve_commits
from git_evidence.git.settings import default_host_class
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import pluralize
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import is_object_id
from git_evidence.model.verdict import PolicyChange
from git_evidence.store.notes import Notes
from git_evidence.store.pending import current_notes
from git_evidence.system.terminal import as_text
from git_evidence.team.syncing import SyncScope, choose_remote, sync, transport_to

MAX_SUMMARY_BYTES = 500_000  # GitHub takes 1 MiB from a step, and other commands may write some
MAX_EXPLAINED = 20  # refused commits for which stale receipts and hints are looked up


class VerifyRequest(NamedTuple):
    revision: str  # or a range
    base: str | None = None  # the default branch's tip
    checks: Sequence[str] = ()  # if given, only these are judged


def verify(repo: Repository, request: VerifyRequest, fetch: bool) -> list[Explanation]:
    """Judge the requested commits, newest first. With `fetch`, get what is missing beforehand."""
    results = _fetch_and_verify(repo, request) if fetch else _verify(repo, request)
    refused = next((result for result in results if result.verdict.refused), None)
    if refused and (fetch or default_host_class(repo.outside_env) == HostClass.CI):
        refused.hints.extend(contributor_hints(refused.verdict))
    return results


def _fetch_and_verify(repo: Repository, request: VerifyRequest) -> list[Explanation]:
    remote = choose_remote(repo, None)
    sync(repo, remote, SyncScope(publish=False))
    dots = "..." if "..." in request.revision else ".."
    ends = [_fetch_revision(repo, remote, end) for end in range_ends(repo, request.revision)]
    request = request._replace(revision=dots.join(ends))
    if request.base:
        request = request._replace(base=_fetch_revision(repo, remote, request.base))
    try:
        return _verify(repo, request)
    except ShallowHistoryError:
        unshallow(repo, remote)
        return _verify(repo, request)


def _verify(repo: Repository, request: VerifyRequest) -> list[Explanation]:
    notes = current_notes(repo)
    commits = resolve_commits(repo, request.revision, "verify", "verify")
    has_base = request.base is not None
    if request.base is None:
        default_branch = fetched_default_branch(repo)
    else:
        default_branch = default_branch_at(repo, repo.commit(request.base))

    results: list[Explanation] = []
    refused_count = 0
    judged = judge_commits(repo, notes, default_branch, commits, has_base, request.checks)
    for target, verdict in judged:
        refused_count += not verdict.admitted
        if results and (verdict.admitted or refused_count > MAX_EXPLAINED):
            results.append(Explanation(verdict, {}, [], of_worktree=False))
            continue
        change = None if has_base else _unapproved_change(repo, notes, default_branch, target)
        explanation = explain(repo, notes, verdict, change_to_warn_of=change)
        weakened = find_weakened(repo, notes, verdict, default_branch)
        results.append(explanation._replace(weakened=weakened))
    return results


def judge_commits(
    repo: Repository,
    notes: Notes,
    default_branch: DefaultBranch,
    commits: list[Commit],
    has_base: bool = True,
    checks: Sequence[str] = (),
) -> Iterator[tuple[Target, Verdict]]:
    """Judge the commits as `verify` does and, with a base, the others that a hook would judge."""
    if has_base and (base := default_branch.tip):
        commits = commits + _other_commits_of_push(repo, default_branch, base, commits)
    for commit in prefetched(repo, commits):
        target = target_at(repo, commit)
        verdict = judge(
            repo,
            notes,
            default_branch,
            target,
            needs_witnesses=True,
            may_change_rules=not has_base,
            only=target.policy.checks_named(checks, Hint(evidence("verify"))),
        )
        yield target, verdict.decided()


def _unapproved_change(
    repo: Repository, notes: Notes, default_branch: DefaultBranch, target: Target
) -> PolicyChange | None:
    """Return the change to the policy for which a push would be refused, if this clone can tell."""
    with suppress(ShallowHistoryError):
        change = find_policy_change(repo, notes, default_branch, target)
        return change if change and not change.approval else None
    return None


def _other_commits_of_push(
    repo: Repository, default_branch: DefaultBranch, base: Commit, named: list[Commit]
) -> list[Commit]:
    """Return the commits that the hooks would judge besides the named ones."""
    ruling = default_branch.policy or policy_of(repo, named[0].tree)
    if not ruling or ruling.gate.commits != "all":
        return []
    walk = walk_commits(repo, [named[0].id], [base.id])
    new = prefetched(repo, require_complete_history(repo, walk, "which commits are new"))
    named_ids = {commit.id for commit in named}
    return [commit for commit in new if commit.id not in named_ids and policy_of(repo, commit.tree)]


def _fetch_revision(repo: Repository, default_remote: str, name: str) -> str:
    """Fetch a commit that is missing, or update a remote-tracking branch. Return its local name.

    For a name that only the remote knew, the local name is a remote-tracking ref or an id.
    """
    if name.endswith("/HEAD"):
        name = repo.full_ref_name(name) or name
    short, is_local = name.removeprefix("refs/remotes/"), bool(repo.find_commit(name))
    is_plain_name = re.fullmatch(r"[^\s~^:?*\[\\]+(?<!HEAD)", name) and "@{" not in name
    if not is_plain_name:  # such as HEAD~2
        if not is_local and is_shallow(repo):
            unshallow(repo, default_remote)
        return name
    remote = next((r for r in remote_names(repo) if short.startswith(f"{r}/")), None)
    if remote is None and is_local:
        return name
    # An existing history is never cut shorter, and a new one is no longer than is needed.
    depth = ("--depth=1",) if is_shallow(repo) and not is_local else ()
    transport = transport_to(repo, remote or default_remote)
    if is_object_id(name):
        transport.fetch(name, options=depth)
        return name
    if remote:
        ref = f"refs/heads/{short.removeprefix(f'{remote}/')}"
    else:  # a branch first, so that no tag can pass for the default branch
        candidates = (name, f"refs/heads/{name}", f"refs/tags/{name}")
        tips = transport.refs(*candidates).tips
        if not (ref := next((candidate for candidate in candidates if candidate in tips), "")):
            return name
        if not ref.startswith("refs/heads/"):
            transport.fetch(ref, options=depth)
            return tips[ref]
    tracking_ref = Remote(repo, transport.name).tracking_ref(ref)
    transport.fetch(f"+{ref}:{tracking_ref}", options=depth)
    return tracking_ref


def step_summary(results: Sequence[Explanation]) -> str:
    """Return Markdown for a GitHub job's summary, refusals first.

    All text from a note or a commit is inside a code block.
    """
    refused = [result for result in results if not result.verdict.admitted]
    admitted = [result for result in results if result.verdict.admitted]
    outcome = f"{len(refused)} of {len(results)} refused" if refused else "admitted"
    parts = [f"### git-evidence: {'refused' if refused and len(results) == 1 else outcome}\n"]
    bytes_left = MAX_SUMMARY_BYTES
    for shown, result in enumerate([*refused, *admitted]):
        block = fenced(
            as_text([*status_text.verdict_lines(result), *verdict_text.advice_lines(result)])
        )
        if (bytes_left := bytes_left - len(block.encode())) < 0:
            parts.append(f"The job's log has {pluralize(len(results) - shown, 'more commit')}.\n")
            break
        parts.append(block)
    return "\n" + "\n".join(parts)
