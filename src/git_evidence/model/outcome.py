"""What a run amounts to: from how it ended and what it left, to a result and a reason."""

from git_evidence.model.record_parts import ReportCounts, Result

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from git_evidence.model.phrases import join_truncated, pluralize


class ProcessExit(NamedTuple):
    """How a process ended. At most one of the two causes is set."""

    exit_code: int | None
    unfinished: str | None = None  # why it did not start, or was stopped from outside
    failure: str | None = None  # a timeout or a crash


def decide_result(
    ending: ProcessExit,
    changed: Sequence[str],
    problems: Sequence[str],
    tests: ReportCounts | None,
    min_tests: int,
) -> tuple[str, str | None]:
    """`changed` are files of the snapshot; `problems` are missing or unreadable products."""
    if ending.unfinished:
        return "unfinished", ending.unfinished
    if changed:
        return "void", f"the tree changed during the run: {join_truncated(changed)}"
    if ending.failure:
        return "fail", ending.failure
    if ending.exit_code != 0:
        return "fail", f"exit code {ending.exit_code}"
    if problems:
        return "fail", join_truncated(problems, separator="; ")
    if tests and tests.failures:
        return "fail", f"the report holds {pluralize(tests.failures, 'failure')}"
    if tests and (executed := tests.tests - tests.skipped) < min_tests:
        ran = pluralize(executed, "executed test")
        return "fail", f"the report holds {ran}, and min_tests is {min_tests}"
    return "pass", None


def is_aside(receipt: Mapping[str, object], has_setup: bool) -> bool:
    """Whether the gate should pass over a run that `freeze`, `try` or `prove` made on the way.

    Nobody asked for a verdict on a clean copy there, and a check with no `setup` may fail in one
    just for want of ignored files. A pass may be the worktree's, which is another tree.
    """
    if receipt["result"] == "pass":
        return bool(receipt.get("editable") and receipt.get("made_up_tree"))
    return not has_setup
