"""What `show`, `status` and `verify` print around the rows of `verdict_text`."""

from collections.abc import Iterable, Mapping, Sequence

from git_evidence.explain import record_text
from git_evidence.explain.allowed_claims import AllowedClaim, AllowedClaims
from git_evidence.explain.check_groups import FEW_CHECKS, has_many_checks
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.record_text import describe_signature
from git_evidence.explain.summary_text import cause_lines, summary_rows
from git_evidence.explain.verdict_text import (
    CheckRow,
    check_row,
    policy_lines,
    table_lines,
)
from git_evidence.explain.weakened import weakened_sentences
from git_evidence.gate.decision import Verdict
from git_evidence.model.cases import WeakenedTests
from git_evidence.model.phrases import MANY_CHECKS, join_truncated, pluralize
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState
from git_evidence.system.terminal import HighlightedLine, Line

OTHER_RECEIPTS_SHOWN = 10
CLAIM_WORDS = ("it ran once", "it ran the same", "merge it", "roll it back")  # as AllowedClaims


def verdict_lines(explanation: Explanation, claims: Sequence[AllowedClaims] = ()) -> list[Line]:
    """Return what `show` and `status` print. `claims` is empty, or has one for each check."""
    verdict = explanation.verdict
    stale, of_worktree = explanation.stale, explanation.of_worktree
    if is_summary := has_many_checks(verdict.policy):
        rows = summary_rows(verdict, verdict.checks, stale, of_worktree)
    else:
        rows = [check_row(c, verdict, stale.get(c.name), of_worktree) for c in verdict.checks]
    lines = [_heading(explanation), "", *table_lines(rows), *policy_lines(verdict)]
    lines += weakened_lines(explanation.weakened.values())
    shown = {record for check in verdict.checks for record in (check.record, *check.failures)}
    if others := [receipt for receipt in verdict.note.receipts if receipt not in shown]:
        latest = others[-(FEW_CHECKS if is_summary else OTHER_RECEIPTS_SHOWN) :]
        capped = f" (the last {len(latest)} of {len(others)})" if latest != others else ""
        other_rows = [_other_row(receipt, verdict) for receipt in latest]
        lines += ["", f"other receipts{capped}:", *table_lines(other_rows)]
    if is_summary:
        lines += _joint_claim_lines(verdict, claims) if claims else []
        is_cut = len(rows) < len(verdict.checks)
        return (
            [*lines, "", f"--json has each of the {len(verdict.checks)} checks"]
            if is_cut
            else lines
        )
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
    checks = list(weakened)
    shown = FEW_CHECKS if len(checks) > MANY_CHECKS else MANY_CHECKS
    lines: list[Line] = [
        HighlightedLine(f"  {record_text.label(tests.after)}  ", "weakened", f"  {sentence}")
        for tests in checks[:shown]
        for sentence in weakened_sentences(tests)
    ]
    if rest := [record_text.label(tests.after) for tests in checks[shown:]]:
        more = f"  {pluralize(len(rest), 'more check')}  "
        lines.append(HighlightedLine(more, "weakened", f"  {join_truncated(rest, 3)}"))
    return lines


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


def _joint_claim_lines(verdict: Verdict, claims: Sequence[AllowedClaims]) -> list[Line]:
    """Return one block of claims for the required checks, or for all if none is required."""
    pairs = list(zip(verdict.checks, claims, strict=True))
    required = [(check, allowed) for check, allowed in pairs if check.required]
    names = [str(check.name) for check, _ in required or pairs]
    by_claim = zip(*(allowed for _, allowed in required or pairs), strict=True)
    joint = AllowedClaims(*(_joint_claim(dict(zip(names, each, strict=True))) for each in by_claim))
    which = pluralize(len(names), "required check" if required else "check")
    return ["", f"what may be claimed for all {which}:", *_claim_lines(joint)]


def _joint_claim(by_check: Mapping[str, AllowedClaim]) -> AllowedClaim:
    """Return the claim that every check must earn, with the detail of one that decides it."""
    lacking = {name: claim for name, claim in by_check.items() if not claim.earned}
    deciding = lacking or by_check
    name, first = next(iter(deciding.items()))
    is_same = len(deciding) > 1 and all(claim == first for claim in deciding.values())
    detail = first.detail if is_same else f"{name}: {first.detail}"
    if 1 < len(lacking) < len(by_check):
        detail = f"not for {len(lacking)} of them; {detail}"
    elif len(deciding) > 1 and not is_same:
        detail = f"for example, {detail}"
    return AllowedClaim(not lacking, detail)


def _claim_lines(claims: AllowedClaims) -> list[Line]:
    return [
        HighlightedLine(f"  {words:<16} ", "yes" if claim.earned else "no ", f"  {claim.detail}")
        for words, claim in zip(CLAIM_WORDS, claims, strict=True)
    ]


def _other_row(receipt: Receipt, verdict: Verdict) -> CheckRow:
    """Describe a receipt that is filed here, and that no check's state rests on."""
    remarks = []
    if receipt.imported:
        remarks.append(record_text.import_remark(receipt))
    elif not verdict.is_about_tree(receipt):
        paths = join_truncated(receipt.dirty_paths, 3)
        remarks.append(f"on another tree, with changes to {paths}" if paths else "on another tree")
    elif receipt.spec.arguments:
        remarks.append("a narrower run, with arguments; only the whole check counts")
    elif receipt.is_set_aside:
        remarks.append("set aside, as a run in a copy that a command such as try or push chose")
    elif verdict.policy.checks and receipt.check is None:
        remarks.append("an ad-hoc command; only the policy's checks count")
    remarks += filter(
        None, [record_text.failure_cause(receipt), describe_signature(receipt, verdict.trust)]
    )
    cells = record_text.receipt_columns(receipt, verdict.trust)
    return CheckRow(record_text.label(receipt), record_text.result_word(receipt), cells, remarks)
