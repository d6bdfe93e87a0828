"""A history as one line for each commit, and as a document."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from git_evidence.explain import record_text
from git_evidence.gate.decision import Verdict
from git_evidence.git.size_limit import ObjectTooLarge
from git_evidence.history.flaky import FlakyTest
from git_evidence.history.verdicts import CommitVerdict
from git_evidence.model.phrases import pluralize
from git_evidence.model.verdict import CheckVerdict
from git_evidence.system.terminal import colourize, escape_controls, finish_line

STATE_WIDTH = len("missing")  # the longer states are rare, and may break the columns


def log_lines(history: Iterable[CommitVerdict], coloured: bool) -> Iterator[str]:
    for commit, outcome in history:
        if isinstance(outcome, Verdict):
            states = "  ".join([_cell(check, coloured) for check in outcome.checks])
        else:
            what = "note" if isinstance(outcome, ObjectTooLarge) else "policy"
            states = f"{what} {colourize('unreadable', coloured)}"
        yield finish_line(f"{commit.id[:7]}  {states}  {escape_controls(commit.title)}")


def _cell(check: CheckVerdict, coloured: bool) -> str:
    label = record_text.check_label(check.name, check.record) + (
        "" if check.required else " (optional)"
    )
    return f"{escape_controls(label)} {colourize(check.state, coloured)}{' ' * (STATE_WIDTH - len(check.state))}"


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
        name = escape_controls(
            test.name
            or f"(as a whole: {record_text.truncate(record_text.cause(test.last_failure), 80)})"
        )
        yield finish_line("  ".join([*map(str.ljust, row, widths), name]))


def log_document(history: Iterable[CommitVerdict]) -> dict[str, Any]:
    return {"commits": list(map(_commit, history))}


def _commit(one: CommitVerdict) -> dict[str, Any]:
    commit, outcome = one
    known = {"commit": commit.id, "tree": commit.tree, "title": commit.title}
    if not isinstance(outcome, Verdict):
        return {**known, "admitted": False, "checks": [], "error": outcome.message}
    checks = list(map(_check, outcome.checks))
    return {**known, "admitted": outcome.admitted, "checks": checks, "error": None}


def _check(check: CheckVerdict) -> dict[str, Any]:
    return {
        "name": check.name,
        "command": check.record and check.record.strings("command"),
        "state": check.state,
        "required": check.required,
        "refuses": check.refuses,
        "receipt": check.record.id if check.record and check.record.kind == "run" else None,
        "failures": [failure.id for failure in check.failures],
    }


def flaky_document(tests: Sequence[FlakyTest]) -> dict[str, Any]:
    return {"flaky": [test._asdict() | {"last_failure": test.last_failure.id} for test in tests]}
