"""What `log` prints: a line for each commit or each flaky test, or a JSON document."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from git_evidence.explain import record_text
from git_evidence.explain.check_groups import (
    FEW_CHECKS,
    folder_or_name,
    grouped,
    has_many_checks,
    stanzas_by_check,
)
from git_evidence.explain.documents import policy_change_json
from git_evidence.explain.summary_text import NO_STANZA
from git_evidence.gate.decision import Verdict
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.history.flaky import FlakyTest
from git_evidence.history.verdicts import CommitVerdict
from git_evidence.model.phrases import join_truncated, pluralize, truncate
from git_evidence.model.records import Receipt
from git_evidence.model.verdict import CheckState, CheckVerdict
from git_evidence.system.terminal import colourize, escape_controls, finish_line

STATE_WIDTH = len(CheckState.MISSING)  # the longer states are rare, and may break the columns


def log_lines(history: Iterable[CommitVerdict], coloured: bool) -> Iterator[str]:
    for commit, outcome in history:
        if isinstance(outcome, Verdict):
            cells = _cells(outcome, coloured)
            if outcome.unapproved_change:
                cells.append(f"policy {colourize('not approved', coloured)}")
            elif outcome.undecided:
                cells.append(f"history {colourize('too shallow', coloured)}")
        else:
            culprit = "note" if isinstance(outcome, ObjectTooLarge) else "policy"
            cells = [f"{culprit} {colourize('unreadable', coloured)}"]
        yield finish_line("  ".join([commit.id[:7], *cells, escape_controls(commit.title)]))


def _cells(verdict: Verdict, coloured: bool) -> list[str]:
    """Return a cell for each check or, if there are many, for each stanza."""
    if not has_many_checks(verdict.policy) or len(verdict.checks) <= FEW_CHECKS:
        return [_check_cell(check, coloured) for check in verdict.checks]
    stanzas, cells = stanzas_by_check(verdict.policy), []
    groups = grouped(verdict.checks, lambda check: (stanzas.get(check.name), check.required))
    for (stanza, required), checks in groups.items():
        if not stanza and len(checks) <= FEW_CHECKS:
            cells += [_check_cell(check, coloured) for check in checks]
            continue
        by_state = grouped(checks, lambda check: check.state)
        counts = []
        for state in sorted(by_state, key=lambda s: (s != CheckState.FAIL, s == CheckState.PASS)):
            names = [folder_or_name(check.name, stanza) for check in by_state[state]]
            is_named = state != CheckState.PASS and len(by_state) > 1
            which = f" ({escape_controls(join_truncated(names, 3))})" if is_named else ""
            counts.append(f"{len(names)} {colourize(state, coloured)}{which}")
        label = escape_controls(stanza or NO_STANZA) + ("" if required else " (optional)")
        cells.append(f"{label} {', '.join(counts)}")
    return cells


def _check_cell(check: CheckVerdict, coloured: bool) -> str:
    label = escape_controls(record_text.check_label(check.name, check.record))
    optional = "" if check.required else " (optional)"
    padding = " " * (STATE_WIDTH - len(check.state))
    return f"{label}{optional} {colourize(check.state, coloured)}{padding}"


def flaky_lines(tests: Sequence[FlakyTest]) -> Iterator[str]:
    rows = [
        (
            pluralize(test.trees, "tree"),
            f"failed {test.failures} of {test.failures + test.passes}",
            test.last_failure.short_id,
            escape_controls(record_text.label(test.last_failure)),
        )
        for test in tests
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for test, row in zip(tests, rows, strict=True):
        cause = truncate(record_text.failure_cause(test.last_failure), 80)
        name = test.name or f"(as a whole: {cause})"
        yield finish_line("  ".join([*map(str.ljust, row, widths), escape_controls(name)]))


def log_document(history: Iterable[CommitVerdict]) -> dict[str, Any]:
    return {"commits": [_commit_json(judged) for judged in history]}


def _commit_json(judged: CommitVerdict) -> dict[str, Any]:
    commit, outcome = judged
    verdict = outcome if isinstance(outcome, Verdict) else None
    error = outcome.undecided if isinstance(outcome, Verdict) else outcome
    return {
        "commit": commit.id,
        "tree": commit.tree,
        "title": commit.title,
        "admitted": bool(verdict and verdict.admitted),
        "checks": [_check_json(check) for check in verdict.checks] if verdict else [],
        "policy_change": policy_change_json(verdict.policy_change) if verdict else None,
        "error": error.message if error else None,
    }


def _check_json(check: CheckVerdict) -> dict[str, Any]:
    receipt = check.record if isinstance(check.record, Receipt) else None
    return {
        "name": check.name,
        "command": check.record and list(receipt.command if receipt else ()),
        "state": check.state,
        "required": check.required,
        "refuses": check.refuses,
        "receipt": receipt.id if receipt else None,
        "failures": [failure.id for failure in check.failures],
    }


def flaky_document(tests: Sequence[FlakyTest]) -> dict[str, Any]:
    return {"flaky": [test._asdict() | {"last_failure": test.last_failure.id} for test in tests]}
