"""A verdict as text: a row for each check, with its causes below it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from git_evidence.explain import record_text
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.record_text import signed_by
from git_evidence.explain.stale import StaleReceipt
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import FileChange
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.note import Note
from git_evidence.model.records import Record
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckVerdict
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, warning_line

if TYPE_CHECKING:
    from git_evidence.explain.allowed_claims import AllowedClaims
    from git_evidence.explain.weakened import WeakenedTests
    from git_evidence.model.policy_change import PolicyChange

FILES_SHOWN = 10
OTHERS_SHOWN = 10
CLAIMS = ("it ran once", "it ran the same", "merge it", "roll it back")


class CheckRow(NamedTuple):
    label: str
    state: str
    cells: list[str]  # aligned with those of the other rows
    causes: list[str]


def full(explanation: Explanation, claims: "Sequence[AllowedClaims]" = ()) -> list[Line]:
    """For `show` and `status`."""
    verdict = explanation.verdict
    rows = [
        row_of(check, verdict, explanation.stale.get(check.name), explanation.of_worktree)
        for check in verdict.checks
    ]
    labels = [row.label for row in rows]
    lines = [heading(explanation), "", *table(rows), *_change(verdict.change)]
    lines += weakened_lines(explanation.weakened.values())
    shown = {record for check in verdict.checks for record in (check.record, *check.failures)}
    if others := [receipt for receipt in verdict.note.receipts if receipt not in shown]:
        latest = others[-OTHERS_SHOWN:]
        capped = f" (the last {len(latest)} of {len(others)})" if latest != others else ""
        rows = [_other_row(receipt, explanation) for receipt in latest]
        lines += ["", f"other receipts{capped}:", *table(rows)]
    for label, own in zip(labels, claims, strict=False):
        lines += ["", f"what may be claimed for {label}:", *_claims(own)]
    return lines


def _claims(claims: "AllowedClaims") -> list[Line]:
    return [
        HighlightedLine(f"  {words:<16} ", "yes" if claim.earned else "no ", f"  {claim.detail}")
        for words, claim in zip(CLAIMS, claims, strict=True)
    ]


def summary(explanation: Explanation) -> list[Line]:
    """For `verify`: one line if all passed."""
    checks = [check for check in explanation.verdict.checks if check.required]
    if all(check.state == "pass" and not check.no_baseline_reason for check in checks):
        checks = []
    states = brief(explanation.verdict, checks, explanation.stale)
    return [heading(explanation), *states, *weakened_lines(explanation.weakened.values())]


def weakened_lines(weakened: "Collection[WeakenedTests]") -> list[Line]:
    if not weakened:
        return []
    from git_evidence.explain.weakened import weakened_sentences

    return [
        HighlightedLine(f"  {record_text.label(one.after)}  ", "weakened", f"  {sentence}")
        for one in weakened
        for sentence in weakened_sentences(one)
    ]


def brief(
    verdict: Verdict, checks: Sequence[CheckVerdict], stale: Mapping[str | None, StaleReceipt] = {}
) -> list[Line]:
    """States and causes only."""
    rows = [row_of(c, verdict, stale.get(c.name), False, with_cells=False) for c in checks]
    return [*table(rows), *_change(verdict.change)]


def heading(explanation: Explanation) -> Line:
    commit, tree = explanation.verdict.commit, explanation.verdict.tree
    if commit is None:
        what = "worktree, no commit yet"
    elif not explanation.of_worktree:
        what = f"{commit.id[:7]} {commit.title[:72]}"
    else:
        what = f"worktree, {'same as' if commit.tree == tree else 'changed since'} {commit.id[:7]}"
    return HighlightedLine(
        f"{what}   tree {tree[:7]}   ", "admitted" if explanation.verdict.admitted else "refused"
    )


def advice(explanation: Explanation) -> list[Line]:
    note = explanation.verdict.note
    return [*unreadable(note), *pending_lines(explanation), *map(hint_line, explanation.hints)]


def pending_lines(explanation: Explanation) -> list[Line]:
    if not explanation.pending:
        return []
    return [warning_line("a push of this needs an approval"), *_change(explanation.pending)]


def unreadable(note: Note) -> list[Line]:
    if not note.unreadable:
        return []
    lines = pluralize(note.unreadable, "unreadable line")
    return [
        warning_line(f"{lines} in the notes on this commit and its tree: kept, and not counted")
    ]


def _change(change: "PolicyChange | None") -> list[Line]:
    if change is None:
        return []
    from git_evidence.explain.policy_change_text import in_a_verdict

    return in_a_verdict(change)


def row_of(
    check: CheckVerdict,
    verdict: Verdict,
    stale: StaleReceipt | None,
    of_worktree: bool,
    with_cells: bool = True,
    when: Callable[[Record], str] = record_text.age,
) -> CheckRow:
    trust, record = verdict.trust, check.record or (stale.receipt if stale else None)
    label = record_text.check_label(check.name, record)
    cells, causes = [], []
    if stale:
        causes = _why_stale(stale, "here" if of_worktree else "in the commit")
    elif record is None:
        causes = [f"no receipt {'that counts ' if verdict.all_receipts_of(check) else ''}for this tree"]
    elif record.kind == "waiver":
        by = f"by {record.text('author') or 'someone'} {when(record)}: {record.text('reason')}"
        causes = [record_text.truncate(by if check.state == "waived" else f"a waiver {by}", 500)]
    else:
        cells = record_text.columns(record, trust) if with_cells else []
        causes = _failures(check, trust) or list(filter(None, [record_text.cause(record)]))
        causes += record_text.caveats(record)
        if len(receipts := verdict.receipts_of(check)) > 1:
            from git_evidence.explain.allowed_claims import disagreement

            causes += filter(None, [disagreement(receipts, trust)])
    if record and not stale and (with_cells or check.state in ("untrusted", "waived")):
        causes += filter(None, [signed_by(record, trust)])
    causes += [record_text.too_few(check.ratchet_shortfall)] if check.ratchet_shortfall else []
    if check.no_baseline_reason:
        causes.append(f"its ratchet has no mark: {check.no_baseline_reason}")
    need = (
        "it passed, and still needs"
        if check.state == "missing"
        else "the default branch and tags need"
    )
    causes += [f"{need} {wanted}" for wanted in check.missing_witnesses]
    if check.refuses and (doubted := [r for r in check.untrusted if r != record][-1:]):
        what = f"{doubted[0].short_id} ({record_text.gist(doubted[0])})"
        causes.append(f"{what} does not count: {trust.objection(doubted[0])}")
    return CheckRow(label if check.required else f"{label} (optional)", check.state, cells, causes)


def _failures(check: CheckVerdict, trust: Trust) -> list[str]:
    if not check.failures:
        return []
    last, number = check.failures[-1], len(check.failures)
    if check.state == "flaky":
        times = "once" if number == 1 else f"{number} times"
        banned = '; the policy has flaky = "refuse"' if check.refuses else ""
        return [f"failed {times} on this tree: {record_text.cause(last)} ({last.short_id}){banned}"]
    lines = [f"{record_text.cause(last)} ({last.short_id})"]
    classes = sorted({trust.host_class(failure) for failure in check.failures})
    if classes != ["laptop"]:
        lines.append(
            f"a failure stands until a pass from its own host class: {join_truncated(classes)}"
        )
    if any(failure.clean_copy for failure in check.failures):
        lines.append("it failed in a clean copy, so only a pass in a clean copy undoes that")
    return lines


def _why_stale(stale: StaleReceipt, here: str) -> list[str]:
    receipt = stale.receipt
    ran = f"{'passed' if receipt.result == 'pass' else 'failed'} {record_text.age(receipt)}"
    if stale.changes == []:
        return [f"{ran} under another definition of the check"]
    where = f"{ran} on another tree" + (", and the check has changed" if stale.redefined else "")
    if stale.changes is None:
        return [f"{where}; that tree is not in this repository"]
    files = [f"  {_describe(change, receipt, here)}" for change in stale.changes[:FILES_SHOWN]]
    if rest := len(stale.changes[FILES_SHOWN:]):
        files.append(f"  and {rest} more")
    return [f"{where}; it differs in", *files]


def _describe(change: FileChange, receipt: Record, here: str) -> str:
    if change.new is None:
        return f"{change.path} (was there for the run, is not {here})"
    if change.old is None:
        return f"{change.path} (is {here}, was not part of the run)"
    if change.submodule:
        return f"{change.path} (submodule)"
    if change.path in receipt.strings("hidden_paths"):
        return f"{change.path} (assume-unchanged or skip-worktree hid an edit)"
    return f"{change.path} (file mode)" if change.old == change.new else change.path


def _other_row(receipt: Record, explanation: Explanation) -> CheckRow:
    verdict = explanation.verdict
    remarks = []
    if not receipt.tree:
        remarks.append("imported from a RECEIPT.json, which names no tree; it admits nothing")
    elif receipt.subject != verdict.subject_of(receipt.check):
        paths = join_truncated(receipt.strings("dirty_paths"), 3)
        remarks.append(f"on another tree, with changes to {paths}" if paths else "on another tree")
    elif receipt.is_aside:
        remarks.append("run by freeze, try or prove, and set aside")
    elif verdict.policy.checks and receipt.check is None:
        remarks.append("an ad-hoc command; only the policy's checks count")
    remarks += filter(None, [record_text.cause(receipt), signed_by(receipt, verdict.trust)])
    return CheckRow(
        record_text.label(receipt),
        receipt.result,
        record_text.columns(receipt, verdict.trust),
        remarks,
    )


def table(rows: Sequence[CheckRow]) -> list[Line]:
    label_width = max((len(row.label) for row in rows), default=0)
    state_width = max((len(row.state) for row in rows), default=0)
    widths = [
        max(map(len, cells)) for cells in zip(*(r.cells for r in rows if r.cells), strict=True)
    ]
    lines: list[Line] = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row.cells, widths, strict=False) if width]
        first, *below = [*(["   ".join(cells)] if cells else []), *row.causes] or [""]
        gap = " " * (state_width - len(row.state) + 2)
        lines.append(HighlightedLine(f"  {row.label:<{label_width}}  ", row.state, gap + first))
        lines += [" " * (label_width + state_width + 6) + text for text in below]
    return lines
