"""Adds to a claimed pass the tests that had failed, and that the pass no longer ran."""

from git_evidence.explain.lost_failures import lost_failures_by_check
from git_evidence.explain.weakened import compared_branch, weakened_sentences
from git_evidence.gate.decision import Verdict
from git_evidence.gate.default_branch import fetched_default_branch
from git_evidence.git.repository import Repository
from git_evidence.ledger.rows import LedgerRow, LedgerState
from git_evidence.store.notes import Notes, TolerantNotes


def with_weakened_tests(
    repo: Repository,
    notes: Notes,
    verdict: Verdict,
    rows: list[LedgerRow],
    depth: int | None = None,
) -> list[LedgerRow]:
    """Return the rows, with those tests named in `why`. A claim that is true keeps its state.

    `depth` is how many of the branch's newest commits are searched for failures, if not all.
    """
    if not any(_is_counted_pass(row, verdict) for row in rows):
        return rows
    branch = compared_branch(repo, verdict, fetched_default_branch(repo, "HEAD"))
    branch = branch._replace(own=branch.own[:depth])
    by_check = lost_failures_by_check(repo, TolerantNotes(notes), verdict, branch)

    def with_remark(row: LedgerRow) -> LedgerRow:
        weakened = by_check.get(row.check) if _is_counted_pass(row, verdict) else None
        remarks = [*(weakened_sentences(weakened) if weakened else ()), row.why]
        return row._replace(why="; ".join(filter(None, remarks)))

    return list(map(with_remark, rows))


def _is_counted_pass(row: LedgerRow, verdict: Verdict) -> bool:
    receipt = row.receipt
    has_passed = receipt and receipt.tests and not receipt.has_failed
    has_passed = has_passed and receipt and verdict.is_about_tree(receipt)  # not an earlier one
    return row.state == LedgerState.CANDIDATE and bool(has_passed)
