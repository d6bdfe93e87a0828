"""A verdict on many checks as text: one row for the checks of a stanza that are in one state."""

import re
from collections.abc import Mapping, Sequence

from git_evidence.explain import record_text, verdict_text
from git_evidence.explain.check_groups import (
    FEW_CHECKS,
    folder_or_name,
    grouped,
    has_many_checks,
    stanzas_by_check,
)
from git_evidence.explain.stale import StaleReceipt
from git_evidence.explain.verdict_text import CheckRow, check_row, table_lines
from git_evidence.gate.decision import Verdict
from git_evidence.model.phrases import MANY_CHECKS, join_truncated, pluralize
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import Line

NO_STANZA = "(others)"  # the label of a group of checks that have a table each
NAMES_PER_LINE = 4
#: What differs between two mentions of one cause: an id, or an age.
INCIDENTAL = re.compile(r"\b[0-9a-f]{7,}\b|\d+ \w+ ago|just now")


def cause_lines(
    verdict: Verdict, checks: Sequence[CheckVerdict], stale: Mapping[str | None, StaleReceipt] = {}
) -> list[Line]:
    """Return the lines for these checks, followed by those for a change to the policy."""
    return [*check_lines(verdict, checks, stale), *verdict_text.policy_lines(verdict)]


def check_lines(
    verdict: Verdict, checks: Sequence[CheckVerdict], stale: Mapping[str | None, StaleReceipt] = {}
) -> list[Line]:
    """Return the states and causes of these checks, summed up if the policy has many."""
    if not has_many_checks(verdict.policy):
        return verdict_text.check_lines(verdict, checks, stale)
    return table_lines(summary_rows(verdict, checks, stale, of_worktree=False, with_cells=False))


def summary_rows(
    verdict: Verdict,
    checks: Sequence[CheckVerdict],
    stale: Mapping[str | None, StaleReceipt],
    of_worktree: bool,
    with_cells: bool = True,
) -> list[CheckRow]:
    """Return the rows for these checks, first those that refuse and last the plain passes."""
    stanzas = stanzas_by_check(verdict.policy)
    ordered = sorted(checks, key=lambda check: (not check.refuses, is_plain_pass(check)))
    groups = grouped(
        ordered, lambda c: (stanzas.get(c.name), c.state, c.required, is_plain_pass(c))
    )

    def row_of(check: CheckVerdict, with_cells: bool) -> CheckRow:
        return check_row(check, verdict, stale.get(check.name), of_worktree, with_cells)

    rows = []
    for (stanza, state, required, is_plain), group in groups.items():
        label = (stanza or NO_STANZA) + ("" if required else " (optional)")
        if is_plain and len(group) > (1 if stanza else FEW_CHECKS):
            rows.append(CheckRow(label, state, [], [describe_passes(group)]))
        elif len(group) <= FEW_CHECKS:
            rows += [row_of(check, with_cells) for check in group]
        else:  # without the details of each receipt, which would make all causes differ
            causes = {folder_or_name(c.name, stanza): row_of(c, False).causes for c in group}
            rows.append(CheckRow(label, state, [], shared_causes(causes)))
    return rows


def is_plain_pass(check: CheckVerdict) -> bool:
    """Return whether the check passed, and its row would have no reservation about that."""
    if check.state != CheckState.PASS or check.missing_witnesses or check.no_baseline_reason:
        return False
    return isinstance(check.record, Receipt) and not record_text.caveats(check.record)


def describe_passes(checks: Sequence[CheckVerdict]) -> str:
    """Return text such as "200 checks, 4180 tests passed, 12 skipped"."""
    receipts = (check.record for check in checks if isinstance(check.record, Receipt))
    parts = [pluralize(len(checks), "check")]
    if counts := [receipt.tests for receipt in receipts if receipt.tests]:
        parts.append(f"{pluralize(sum(tests.passed for tests in counts), 'test')} passed")
    if skipped := sum(tests.skipped for tests in counts):
        parts.append(f"{skipped} skipped")
    return ", ".join(parts)


def shared_causes(causes: Mapping[str, Sequence[str]]) -> list[str]:
    """Give each cause once, after the checks that share it. `causes` is by folder or name.

    Causes are the same if they differ only in ids, ages and the checks' own folders. The rarest
    are given first, since a common one would hide them.
    """

    def likeness(name: str) -> tuple[str, ...]:
        return tuple(INCIDENTAL.sub("", line.replace(f"{name}/", "")) for line in causes[name])

    alike = sorted(grouped(causes, likeness).values(), key=len)
    shown = alike if len(alike) <= FEW_CHECKS else [*alike[: FEW_CHECKS - 1], alike[-1]]
    is_counted_below = len(alike) == 1 and len(causes) > MANY_CHECKS
    lines = [] if is_counted_below else [pluralize(len(causes), "check")]
    for names in shown:
        first = causes[names[0]]
        is_same = all(causes[name] == first for name in names)
        example = [] if is_same else [f"for example, {names[0]}:"]
        lines += [*_name_lines(names), *(f"  {line}" for line in (*example, *first))]
    if others := [name for names in alike if names not in shown for name in names]:
        lines += [*_name_lines(others), "  other causes"]
    return lines


def _name_lines(names: Sequence[str]) -> list[str]:
    """Name all the checks, a few on each line, or only the first if they are many."""
    if len(names) > MANY_CHECKS:
        return [f"{len(names)} checks: {join_truncated(names, NAMES_PER_LINE - 1)}"]
    starts = range(0, len(names), NAMES_PER_LINE)
    return [", ".join(names[start : start + NAMES_PER_LINE]) for start in starts]
