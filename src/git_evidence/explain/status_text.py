"""What `show`, `status` and `verify` print around the rows of `verdict_text`."""

from collections.abc import Iterable, Sequence

from git_evidence.explain import record_text
from git_evidence.explain.allowed_claims import AllowedClaims
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.record_text import describe_signature
from git_evidence.explain.verdict_text import (
    CheckRow,
    cause_lines,
    check_row,
    policy_lines,
    table_lines,
)
from git_evidence.explain.weakened import weakened_sentences
from git_evidence.gate.decision import Verdict
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.phrases import join_truncated
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState
from git_evidence.system.terminal import HighlightedLine, Line

OTHER_RECEIPTS_SHOWN = 10
CLAIM_WORDS = ("it ran once", "it ran the same", "merge it", "roll it back")  # as AllowedClaims


def verdict_lines(explanation: Explanation, claims: Sequence[AllowedClaims] = ()) -> list[Line]:
    """Return what `show` and `status` print. `claims` is empty, or has one for each check."""
    verdict = explanation.verdict
    rows = [
        check_row(check, verdict, explanation.stale.get(check.name), explanation.of_worktree)
        for check in verdict.checks
    ]
    lines = [_heading(explanation), "", *table_lines(rows), *policy_lines(verdict)]
    lines += weakened_lines(explanation.weakened.values())
    shown = {record for check in verdict.checks for record in (check.record, *check.failures)}
    if others := [receipt for receipt in verdict.note.receipts if receipt not in shown]:
        latest = others[-OTHER_RECEIPTS_SHOWN:]
        capped = f" (the last {len(latest)} of {len(others)})" if latest != others else ""
        other_rows = [_other_row(receipt, verdict) for receipt in latest]
        lines += ["", f"other receipts{capped}:", *table_lines(other_rows)]
    for row, allowed in zip(rows, claims, strict=False):
        lines += ["", f"what may be claimed for {row.label}:", *_claim_lines(allowed)]
    return lines


def summary_lines(explanation: Explanation) -> list[Line]:
    """Return what `verify` prints for a commit: one line, if every check passed."""
    checks = [check for check in explanation.verdict.checks if check.required]
    if all(check.state == CheckState.PASS and not check.no_baseline_reason for check in checks):
        checks = []
    states = cause_lines(explanation.verdict, checks, explanation.stale)
    return [_heading(explanation), *states, *weakened_lines(explanation.weakened.values())]


def weakened_lines(weakened: Iterable[WeakenedTests]) -> list[Line]:
    return [
        HighlightedLine(f"  {record_text.label(tests.after)}  ", "weakened", f"  {sentence}")
        for tests in weakened
        for sentence in weakened_sentences(tests)
    ]


def _heading(explanation: Explanation) -> Line:
    verdict = explanation.verdict
    commit, tree = verdict.commit, verdict.tree
    if commit is None:
        title = "worktree, no commit yet"
    elif not explanation.of_worktree:
        title = f"{commit.id[:7]} {commit.title[:72]}"
    else:
        title = f"worktree, {'same as' if commit.tree == tree else 'changed since'} {commit.id[:7]}"
    state = "admitted" if verdict.admitted else "refused"
    return HighlightedLine(f"{title}   tree {tree[:7]}   ", state)


def _claim_lines(claims: AllowedClaims) -> list[Line]:
    return [
        HighlightedLine(f"  {words:<16} ", "yes" if claim.earned else "no ", f"  {claim.detail}")
        for words, claim in zip(CLAIM_WORDS, claims, strict=True)
    ]


def _other_row(receipt: Receipt, verdict: Verdict) -> CheckRow:
    """Describe a receipt that is filed here, and that no check's state rests on."""
    remarks = []
    if not receipt.tree:
        remarks.append("imported from a RECEIPT.json, which names no tree; it admits nothing")
    elif not verdict.is_about_tree(receipt):
        paths = join_truncated(receipt.dirty_paths, 3)
        remarks.append(f"on another tree, with changes to {paths}" if paths else "on another tree")
    elif receipt.is_set_aside:
        remarks.append("set aside, as a run in a copy that a command such as try or push chose")
    elif verdict.policy.checks and receipt.check is None:
        remarks.append("an ad-hoc command; only the policy's checks count")
    remarks += filter(
        None, [record_text.failure_cause(receipt), describe_signature(receipt, verdict.trust)]
    )
    cells = record_text.receipt_columns(receipt, verdict.trust)
    return CheckRow(record_text.label(receipt), receipt.result, cells, remarks)
