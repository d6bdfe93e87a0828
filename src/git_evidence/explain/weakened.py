"""Finds the tests that vanished or became skipped since the base, or since they failed."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import Any

from git_evidence.explain.lost_failures import (
    context_for,
    failures_to_follow,
    fullest_pass,
    with_lost_failures,
)
from git_evidence.gate.branch_failures import Branch, branch_of
from git_evidence.gate.decision import EarlierReceipts, Verdict
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.prefetch import prefetched
from git_evidence.gate.recount import recount_tests
from git_evidence.git.history import first_parents
from git_evidence.git.objects import read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, WeakenedTests, parse_cases
from git_evidence.model.lost_tests import lost_tests
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.ratchet import (
    baseline_receipt,
    executed_tests,
    find_shortfall,
    has_legacy_count,
)
from git_evidence.model.records import Receipt
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES
from git_evidence.store.notes import Notes, TolerantNotes
from git_evidence.store.outcomes import read_cases

NAMES_SHOWN = 10


def stored_test_cases(repo: Repository, receipt: Receipt) -> list[CaseResult] | None:
    """Return the outcome of each test of a run, or None if that list is not in this clone."""
    return read_cases(repo, Notes(repo.objects), receipt)


def weakened_since(repo: Repository, before: Receipt, after: Receipt) -> WeakenedTests | None:
    """Compare two runs, by their tests' names or, lacking those, by their counts."""
    if before.outcomes and before.outcomes == after.outcomes:
        return None
    cases_before, cases_after = stored_test_cases(repo, before), stored_test_cases(repo, after)
    if cases_before and has_legacy_count(before) and not has_legacy_count(after):
        recounted: list[CaseResult] = []
        if recount_tests(repo, before, lambda case: recounted.extend(parse_cases(case.line))):
            cases_before = recounted
    if cases_before is None or cases_after is None:
        has_fewer = find_shortfall(after, before, "", partial(recount_tests, repo))
        return WeakenedTests(before, after, None) if has_fewer else None
    context = context_for(repo, TolerantNotes(Notes(repo.objects)), before, after)
    lost = lost_tests(cases_before, cases_after, context)
    return WeakenedTests(before, after, lost) if lost.vanished or lost.skipped else None


def find_weakened(
    repo: Repository, notes: Notes, verdict: Verdict, default_branch: DefaultBranch
) -> dict[str | None, WeakenedTests]:
    """Return the tests that each check has lost since the merge base or a failure, by its name.

    Only a pass is compared with those, since a run that fails may have stopped early.
    """
    passes = [
        (judged, after) for judged in verdict.checks if (after := fullest_pass(verdict, judged))
    ]
    if not passes:
        return {}
    by_check, notes = {}, TolerantNotes(notes)
    branch = compared_branch(repo, verdict, default_branch)
    failures = failures_to_follow(notes, verdict, branch)
    earlier = EarlierReceipts(repo, notes, verdict)
    for judged, after in passes:
        weakened = None
        # If the merge base has no receipt, the nearest ancestor that has one is used.
        commits = chain(branch.bases, prefetched(repo, first_parents(repo, verdict.commit)))
        for base in (commit for commit in commits if commit.tree != verdict.tree):
            if before := baseline_receipt(after, earlier.at(base, judged)):
                if weakened := weakened_since(repo, before, after):
                    weakened = weakened._replace(base=base.id)
                break
        if weakened := with_lost_failures(repo, notes, after, failures, weakened):
            by_check[judged.name] = weakened
    return by_check


def compared_branch(repo: Repository, verdict: Verdict, default_branch: DefaultBranch) -> Branch:
    """Return the verdict's branch. With no default branch, the local main stands in."""
    if default_branch.tip and not default_branch.is_stand_in:
        return branch_of(repo, verdict.commit, default_branch.tip)
    local = next(filter(None, (read_commit(repo.objects, r) for r in DEFAULT_BRANCH_NAMES)), None)
    branch = branch_of(repo, verdict.commit, local)
    return branch if branch.own else branch_of(repo, verdict.commit, None)


def weakened_sentences(weakened: WeakenedTests) -> list[str]:
    before, after, lost, base, failed = weakened
    since = f"since {base[:7] if base else f'the run {before.short_id}'}"
    if lost is None:
        fewer = pluralize(executed_tests(before) - executed_tests(after), "fewer test")
        failing = _listed(before.tests.failing if before.tests else ())
        suspects = f", but these failed there: {failing}" if failing else ""
        return [f"{fewer} ran {since}; their names are not in this repository{suspects}"]
    new = f" (and {lost.new} new ran)" if lost.new else ""
    groups: dict[str, list[str]] = {}
    for what, names, remark in (
        ("vanished", lost.vanished, new),
        ("became skipped", lost.skipped, ""),
    ):
        for name in names:
            when = f"after failing {failed[name]}" if name in failed else since
            groups.setdefault(f"{what} {when}{remark}", []).append(name)
    return [
        f"{pluralize(len(names), 'test')} {what}: {_listed(names)}"
        for what, names in groups.items()
    ]


def _listed(names: Sequence[str]) -> str:
    return join_truncated([truncate(name, 200) for name in names], NAMES_SHOWN)


def weakened_document(weakened: WeakenedTests) -> dict[str, Any]:
    before, after, lost, base, failed = weakened
    return {
        "base": base,
        "base_receipt": before.id,
        "base_executed": executed_tests(before),
        "executed": executed_tests(after),
        "vanished": lost and lost.vanished,
        "skipped": lost and lost.skipped,
        "failed": lost and list(failed),
    }
