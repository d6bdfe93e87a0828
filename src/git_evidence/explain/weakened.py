"""Finds the tests that vanished or became skipped since an earlier receipt. It decides nothing."""

from contextlib import suppress
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple

from git_evidence.explain.record_text import truncate
from git_evidence.gate.decision import Verdict, receipts_at
from git_evidence.git.history import ShallowHistoryError, first_parents, merge_bases
from git_evidence.git.objects import Commit, read_commit
from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, LostTests, lost_tests, parse_cases
from git_evidence.model.errors import EvidenceError
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.ratchet import baseline_receipt, executed_tests
from git_evidence.model.records import Record
from git_evidence.model.refs import DEFAULT_BRANCH_NAMES
from git_evidence.store.artifacts import read_artifact
from git_evidence.store.notes import Notes, TolerantNotes

NAMES_SHOWN = 10


class WeakenedTests(NamedTuple):
    before: Record
    after: Record
    lost: LostTests | None  # None if the names are not in this repository
    base: str | None = None  # the commit that `before` is for


def stored_test_cases(repo: Repository, receipt: Record) -> list[CaseResult] | None:
    data = None
    with suppress(EvidenceError):  # damaged, or more than a run stores
        data = read_artifact(repo, digest) if (digest := receipt.text("outcomes")) else None
    return None if data is None else parse_cases(data)


def weakened_since(repo: Repository, before: Record, after: Record) -> WeakenedTests | None:
    if before.get("outcomes") and before.get("outcomes") == after.get("outcomes"):
        return None
    then, now = stored_test_cases(repo, before), stored_test_cases(repo, after)
    if then is None or now is None:
        return (
            WeakenedTests(before, after, None)
            if executed_tests(after) < executed_tests(before)
            else None
        )
    gone = lost_tests(then, now)
    return WeakenedTests(before, after, gone) if gone.vanished or gone.skipped else None


def find_weakened(
    repo: Repository, notes: Notes, verdict: Verdict, tip: Commit | None
) -> dict[str | None, WeakenedTests]:
    """By check. `tip` is the default branch's. Only passes are compared, since a run that fails
    may have stopped early.
    """
    found, notes = {}, TolerantNotes(notes)
    left_at = cache(partial(_merge_bases, repo, verdict.commit, tip))
    for judged in verdict.checks:
        passes = [r for r in verdict.receipts_of(judged) if r.result == "pass" and r.get("tests")]
        if not (passes := [receipt for receipt in passes if receipt not in judged.untrusted]):
            continue
        after = max(reversed(passes), key=executed_tests)
        # For want of a receipt where it left the default branch, its ancestors stand in.
        commits = chain(left_at(), first_parents(repo, verdict.commit))
        for base in (commit for commit in commits if commit.tree != verdict.tree):
            if before := baseline_receipt(after, receipts_at(repo, notes, base, verdict, judged)):
                if weakened := weakened_since(repo, before, after):
                    found[judged.name] = weakened._replace(base=base.id)
                break
    return found


def _merge_bases(repo: Repository, commit: Commit | None, tip: Commit | None) -> list[Commit]:
    """With no default branch on a remote, the local one stands in."""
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
    return [
        f"{pluralize(len(names), 'test')} {what}: {join_truncated([truncate(n, 200) for n in names], NAMES_SHOWN)}"
        for what, names in (
            (f"vanished {since}{new}", lost.vanished),
            (f"became skipped {since}", lost.skipped),
        )
        if names
    ]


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
