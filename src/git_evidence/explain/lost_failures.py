"""Finds the tests that failed earlier on a branch, and no longer run."""

import re
from collections.abc import Sequence

from git_evidence.gate.branch_failures import (
    Branch,
    BranchFailure,
    failures_of_tests,
    failures_on,
)
from git_evidence.gate.comparison_context import comparison_context
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import Repository
from git_evidence.model.cases import LostTests, WeakenedTests
from git_evidence.model.lost_tests import Context, listed_failures, lost_failures, real_test_count
from git_evidence.model.ratchet import executed_tests, has_legacy_count
from git_evidence.model.records import Receipt, is_object_id
from git_evidence.model.verdict import CheckVerdict, passes_in
from git_evidence.store.notes import Notes
from git_evidence.store.outcomes import read_cases, read_tests

MAY_HOLD_TESTS = re.compile(r"(?i)test|spec")


def fullest_pass(verdict: Verdict, judged: CheckVerdict) -> Receipt | None:
    """Return the check's trusted pass that executed the most tests, if any has a report."""
    passes = passes_in(verdict.receipts_of(judged))
    counted = [passed for passed in passes if passed.tests and passed not in judged.untrusted]
    return max(reversed(counted), key=executed_tests, default=None)


def failures_to_follow(notes: Notes, verdict: Verdict, branch: Branch) -> list[BranchFailure]:
    """Return the failures on other trees whose tests the verdict's tree should still run.

    A failure with uncommitted changes may be that of a draft of a test. It counts only if no test
    was among those changes, or if an agent's hook filed it on a later tree.
    """
    own = {commit.id for commit in branch.own}
    carried = failures_of_tests(notes, {verdict.tree, *(commit.tree for commit in branch.own)})
    found = {receipt: BranchFailure(receipt, None) for receipt in carried} | {
        f.receipt: f
        for f in failures_on(notes, branch)
        if f.commit or (f.receipt.commit in own and _had_committed_tests(f.receipt, verdict))
    }
    return [failure for failure in found.values() if failure.receipt.tree != verdict.tree]


def _had_committed_tests(failure: Receipt, verdict: Verdict) -> bool:
    """Return whether a run with uncommitted changes, before the verdict's tree, changed no test."""
    commit = verdict.commit
    is_later = commit and commit.tree == verdict.tree and failure.commit == commit.id
    is_listed = len(failure.dirty_paths) == failure.dirty_count
    changed_tests = any(map(MAY_HOLD_TESTS.search, failure.dirty_paths))
    return is_listed and not (changed_tests or is_later or failure.is_experiment)


def context_for(repo: Repository, notes: Notes, before: Receipt, after: Receipt) -> Context:
    """Return the context for a warning, in which the other passes count, signed or not."""
    receipts = notes.on(after.subject).receipts if is_object_id(after.subject) else ()
    reruns = [receipt for receipt in receipts if receipt.definition == after.definition]
    return comparison_context(repo, notes, before, reruns)


def with_lost_failures(
    repo: Repository,
    notes: Notes,
    after: Receipt,
    failures: Sequence[BranchFailure],
    weakened: WeakenedTests | None = None,
) -> WeakenedTests | None:
    """Add to what a pass has lost the tests that failed in its check's `failures`.

    If the pass's names are not in this repository, only the counts are compared.
    """
    own = {f.receipt.outcomes or f.receipt.id: f for f in failures if _applies_to(f, after)}
    cases = read_cases(repo, notes, after) if own else None
    for failure, commit, _ in own.values():
        base = commit.id if commit else None
        if cases is None:
            if executed_tests(after) < real_test_count(failure) and not has_legacy_count(failure):
                weakened = WeakenedTests(failure, after, None, base)
            continue
        before = read_tests(repo, notes, failure) or listed_failures(failure)
        lost = lost_failures(before, cases, context_for(repo, notes, failure, after))
        if names := [*lost.vanished, *lost.skipped]:
            if not (weakened and weakened.lost):
                weakened = WeakenedTests(failure, after, lost, base)
            where = f"at {base[:7]}" if base else f"in the run {failure.short_id}"
            weakened = weakened._replace(
                lost=_joined(weakened.lost or lost, lost),
                failed={**weakened.failed, **dict.fromkeys(names, where)},
            )
    return weakened


def lost_failures_by_check(
    repo: Repository, notes: Notes, verdict: Verdict, branch: Branch
) -> dict[str | None, WeakenedTests]:
    """Return each check's tests that failed on the branch, and that its pass did not run."""
    failures, by_check = failures_to_follow(notes, verdict, branch), {}
    for judged in verdict.checks if failures else ():
        after = fullest_pass(verdict, judged)
        if after and (weakened := with_lost_failures(repo, notes, after, failures)):
            by_check[judged.name] = weakened
    return by_check


def _applies_to(failure: BranchFailure, passed: Receipt) -> bool:
    """Return whether both are runs of one named check, however defined, or one ad-hoc command.

    Another host's failure at the base may be that of a test which this host never runs.
    """
    failed = failure.receipt
    if failure.is_on_base and failed.host.id != passed.host.id:
        return False
    return failed.check == passed.check if passed.check else failed.definition == passed.definition


def _joined(first: LostTests, second: LostTests) -> LostTests:
    skipped = list(dict.fromkeys([*first.skipped, *second.skipped]))
    vanished = list(dict.fromkeys([*first.vanished, *second.vanished]))
    return LostTests(vanished, skipped, first.new)
