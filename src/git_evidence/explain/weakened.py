"""Finds the tests that vanished or became skipped since an earlier receipt."""

from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any

from git_evidence.gate.decision import EarlierReceipts, Verdict
from git_evidence.gate.default_branch import DefaultBranch
from git_evidence.gate.prefetch import prefetched
from git_evidence.gate.recount import recount_tests
from git_evidence.git.history import ShallowHistoryError, first_parents, merge_bases
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, WeakenedTests, lost_tests, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.ratchet import (
    baseline_receipt,
    executed_tests,
    find_shortfall,
    has_legacy_count,
)
from git_evidence.model.records import Receipt
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES
from git_evidence.model.verdict import passes_in
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.notes import Notes, TolerantNotes

NAMES_SHOWN = 10


def stored_test_cases(repo: Repository, receipt: Receipt) -> list[CaseResult] | None:
    """Return the outcome of each test of a run, or None if that list is not in this clone."""
    data = None
    with suppress(EvidenceError):  # damaged, or larger than a run would store
        data = read_artifact(repo, receipt.outcomes) if receipt.outcomes else None
    return None if data is None else parse_cases(data)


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
    lost = lost_tests(cases_before, cases_after)
    return WeakenedTests(before, after, lost) if lost.vanished or lost.skipped else None


def find_weakened(
    repo: Repository, notes: Notes, verdict: Verdict, default_branch: DefaultBranch
) -> dict[str | None, WeakenedTests]:
    """Return the tests that each check has lost since the merge base, by the check's name.

    Only a pass is compared with the base, since a run that fails may have stopped early.
    """
    tip = None if default_branch.is_stand_in else default_branch.tip
    by_check, notes = {}, TolerantNotes(notes)
    branch_points = cache(partial(_merge_bases, repo, verdict.commit, tip))
    earlier = EarlierReceipts(repo, notes, verdict)
    for judged in verdict.checks:
        passes = passes_in(verdict.receipts_of(judged))
        if not (passes := [r for r in passes if r.tests and r not in judged.untrusted]):
            continue
        after = max(reversed(passes), key=executed_tests)
        # If the merge base has no receipt, the nearest ancestor that has one is used.
        commits = chain(branch_points(), prefetched(repo, first_parents(repo, verdict.commit)))
        for base in (commit for commit in commits if commit.tree != verdict.tree):
            if before := baseline_receipt(after, earlier.at(base, judged)):
                if weakened := weakened_since(repo, before, after):
                    by_check[judged.name] = weakened._replace(base=base.id)
                break
    return by_check


def _merge_bases(repo: Repository, commit: Commit | None, tip: Commit | None) -> list[Commit]:
    """Return the merge bases with `tip` or, if there is none, with the local main or master."""
    local = (read_commit(repo.objects, ref) for ref in DEFAULT_BRANCH_NAMES)
    tip = tip or next(filter(None, local), None)
    with suppress(ShallowHistoryError):
        return merge_bases(repo, commit.id, tip.id) if tip and commit else []
    return []


def weakened_sentences(weakened: WeakenedTests) -> list[str]:
    before, after, lost, base = weakened
    since = f"since {base[:7] if base else f'the run {before.short_id}'}"
    if lost is None:
        fewer = pluralize(executed_tests(before) - executed_tests(after), "fewer test")
        return [f"{fewer} ran {since}; their names are not in this repository"]
    new = f" (and {lost.new} new ran)" if lost.new else ""
    groups = {f"vanished {since}{new}": lost.vanished, f"became skipped {since}": lost.skipped}
    sentences = []
    for what, names in groups.items():
        if listed := join_truncated([truncate(name, 200) for name in names], NAMES_SHOWN):
            sentences.append(f"{pluralize(len(names), 'test')} {what}: {listed}")
    return sentences


def weakened_document(weakened: WeakenedTests) -> dict[str, Any]:
    before, after, lost, base = weakened
    return {
        "base": base,
        "base_receipt": before.id,
        "base_executed": executed_tests(before),
        "executed": executed_tests(after),
        "vanished": lost and lost.vanished,
        "skipped": lost and lost.skipped,
    }
