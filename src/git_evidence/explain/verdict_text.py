"""A verdict as text: a row for each check, with its causes below it."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.explain import record_text
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.policy_change_text import approval_state_lines
from git_evidence.explain.record_text import describe_signature, disagreement
from git_evidence.explain.stale import StaleReceipt
from git_evidence.gate.decision import Verdict
from git_evidence.git.repository import FileChange
from git_evidence.model.note import Note
from git_evidence.model.phrases import join_truncated, pluralize, truncate, truncate_lines
from git_evidence.model.record_parts import HostClass, Result
from git_evidence.model.records import Receipt, Record, Waiver
from git_evidence.model.tool_differences import tool_differences
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, warning_line

FILES_SHOWN = 10


class CheckRow(NamedTuple):
    label: str
    state: str
    cells: list[str]  # aligned with those of the other rows
    causes: list[str]


def cause_lines(
    verdict: Verdict, checks: Sequence[CheckVerdict], stale: Mapping[str | None, StaleReceipt] = {}
) -> list[Line]:
    """Return the lines for these checks, followed by those for a change to the policy."""
    return [*check_lines(verdict, checks, stale), *policy_lines(verdict)]


def check_lines(
    verdict: Verdict, checks: Sequence[CheckVerdict], stale: Mapping[str | None, StaleReceipt] = {}
) -> list[Line]:
    """Return the states and causes of these checks, without their receipts' columns."""
    rows = [check_row(c, verdict, stale.get(c.name), False, with_cells=False) for c in checks]
    return table_lines(rows)


def advice_lines(explanation: Explanation) -> list[Line]:
    """Return the warnings and hints that follow a verdict, on standard error."""
    lines = unreadable_warning(explanation.verdict.note)
    if change := explanation.change_to_warn_of:
        lines += [warning_line("a push of this needs an approval"), *approval_state_lines(change)]
    return [*lines, *map(hint_line, explanation.hints)]


def policy_lines(verdict: Verdict) -> list[Line]:
    """Return the verdict's change to the policy, or why the gate could not tell."""
    if verdict.undecided:
        return [f"  {verdict.undecided.message}"]
    return approval_state_lines(verdict.policy_change) if verdict.policy_change else []


def unreadable_warning(note: Note) -> list[Line]:
    """Warn of the lines in a note that are not records."""
    if not note.unreadable:
        return []
    count = pluralize(note.unreadable, "unreadable line")
    warning = f"{count} in the notes on this commit and its tree: kept, and not counted"
    return [warning_line(warning)]


def check_row(
    check: CheckVerdict,
    verdict: Verdict,
    stale: StaleReceipt | None,
    of_worktree: bool,
    with_cells: bool = True,
    format_time: Callable[[Record], str] = record_text.format_age,
) -> CheckRow:
    """Describe one check. `format_time` says when a waiver or a stale run was made."""
    trust, record = verdict.trust, check.record or (stale.receipt if stale else None)
    cells = []
    if stale:
        place = "here" if of_worktree else "in the commit"
        causes = _stale_causes(stale, format_time(stale.receipt), place)
    elif record is None:
        qualifier = "that counts " if verdict.all_receipts_of(check) else ""
        causes = [f"no receipt {qualifier}for this tree"]
    elif isinstance(record, Waiver):
        by = f"by {record.author or 'someone'} {format_time(record)}: {record.reason}"
        causes = [truncate(by if check.state == CheckState.WAIVED else f"a waiver {by}", 500)]
    else:
        cells = record_text.receipt_columns(record, trust) if with_cells else []
        causes = _failure_causes(check, trust) or [record_text.failure_cause(record)]
        if check.state == CheckState.FAIL:
            causes.append(record_text.unresolved_cause(check.failures, verdict.receipts_of(check)))
        causes += record_text.caveats(record)
        causes += _reads_lines(check, verdict, record) if with_cells and not of_worktree else []
        causes.append(disagreement(verdict.receipts_of(check), trust) or "")
    names_signer = with_cells or check.state in (CheckState.UNTRUSTED, CheckState.WAIVED)
    if record and not stale and names_signer:
        causes.append(describe_signature(record, trust))
    causes += _unmet_demands(check)
    if check.refuses and (untrusted := [r for r in check.untrusted if r != record]):
        newest = untrusted[-1]
        description = f"{newest.short_id} ({record_text.describe_record(newest)})"
        causes.append(f"{description} does not count: {trust.objection(newest)}")
    label = record_text.check_label(check.name, record) + ("" if check.required else " (optional)")
    return CheckRow(label, check.state, cells, list(filter(None, causes)))


def table_lines(rows: Sequence[CheckRow]) -> list[Line]:
    """Align the rows' labels, states and cells, and put each row's causes below its cells."""
    label_width = max((len(row.label) for row in rows), default=0)
    state_width = max((len(row.state) for row in rows), default=0)
    columns = zip(*(row.cells for row in rows if row.cells), strict=True)
    widths = [max(map(len, column)) for column in columns]
    lines: list[Line] = []
    for row in rows:
        cells = [cell.ljust(width) for cell, width in zip(row.cells, widths, strict=False) if width]
        first, *below = [*(["   ".join(cells)] if cells else []), *row.causes] or [""]
        gap = " " * (state_width - len(row.state) + 2)
        lines.append(HighlightedLine(f"  {row.label:<{label_width}}  ", row.state, gap + first))
        lines += [" " * (label_width + state_width + 6) + text for text in below]
    return lines


def _reads_lines(judged: CheckVerdict, verdict: Verdict, receipt: Receipt) -> list[str]:
    if not (receipt.reads and receipt.is_finished):
        return []
    from git_evidence.explain.changed_reads import reads_lines  # spares a check without `inputs`

    is_isolated = any(c.isolate for c in verdict.policy.checks if c.name == judged.name)
    return reads_lines(receipt.reads, is_isolated)


def _unmet_demands(check: CheckVerdict) -> list[str]:
    """Describe what a pass still lacks for the check's isolation, ratchet and witnesses."""
    lines = (
        [record_text.describe_shortfall(check.ratchet_shortfall)] if check.ratchet_shortfall else []
    )
    if check.lacks_isolation and isinstance(check.record, Receipt):
        problem = record_text.isolation_problem(check.record)
        lines.append(f"the check has isolate = true, so only a pass in a copy counts; {problem}")
    if check.no_baseline_reason:
        lines.append(f"its ratchet has no mark: {check.no_baseline_reason}")
    is_enforced = check.state == CheckState.MISSING
    needs = "it passed, and still needs" if is_enforced else "the default branch and tags need"
    return lines + [f"{needs} {witness}" for witness in check.missing_witnesses]


def _failure_causes(check: CheckVerdict, trust: Trust) -> list[str]:
    if not check.failures:
        return []
    last, count = check.failures[-1], len(check.failures)
    cause = f"{record_text.failure_cause(last)} ({last.short_id})"
    if check.state == CheckState.FLAKY:
        times = "once" if count == 1 else f"{count} times"
        rule = '; the policy has flaky = "refuse"' if check.refuses else ""
        changes = tool_differences(last, check.record) if isinstance(check.record, Receipt) else []
        differed = ["the failure and the pass differed in"] if changes else []
        return [
            f"failed {times} on this tree: {cause}{rule}",
            *differed,
            *(f"  {change}" for change in changes),
        ]
    if check.state == CheckState.VOID:
        return [cause, "that run failed too, so the check needs a new pass"]
    lines = [cause]
    classes = sorted({trust.host_class(failure) for failure in check.failures})
    if classes != [HostClass.LAPTOP]:
        names = join_truncated(classes)
        lines.append(f"a failure stands until a pass from its own host class: {names}")
    if any(failure.clean_copy for failure in check.failures):
        lines.append("it failed in a clean copy, so only a pass in a clean copy undoes that")
    return lines


def _stale_causes(stale: StaleReceipt, when: str, place: str) -> list[str]:
    """Say where the check last ran, and which files differ.

    `place` is where the judged files are, such as "in the commit".
    """
    receipt = stale.receipt
    ended = "passed" if receipt.result == Result.PASS else "failed"
    ran = f"{ended} {when}"
    read_causes = [f"  {cause}" for cause in truncate_lines(stale.read_causes, FILES_SHOWN)]
    if stale.has_same_inputs:
        return [f"{ran} on the same inputs, but that run", *read_causes]
    if not (stale.changes is None or stale.changed_inputs):
        return [f"{ran} under another definition of the check"]
    where = f"{ran} on another tree" + (", and the check has changed" if stale.redefined else "")
    if stale.changes is None:
        return [f"{where}; that tree is not in this repository"]
    changes = stale.changed_inputs
    files = [f"  {_describe_change(c, receipt, place)}" for c in changes[:FILES_SHOWN]]
    if rest := len(changes[FILES_SHOWN:]):
        files.append(f"  and {rest} more")
    outside_inputs = ["and that run", *read_causes] if read_causes else []
    return [f"{where}; it differs in", *files, *outside_inputs]


def _describe_change(change: FileChange, receipt: Receipt, place: str) -> str:
    if change.new is None:
        return f"{change.path} (was there for the run, is not {place})"
    if change.old is None:
        return f"{change.path} (is {place}, was not part of the run)"
    if change.submodule:
        return f"{change.path} (submodule)"
    if change.path in receipt.hidden_paths:
        return f"{change.path} (assume-unchanged or skip-worktree hid an edit)"
    return f"{change.path} (file mode)" if change.old == change.new else change.path
