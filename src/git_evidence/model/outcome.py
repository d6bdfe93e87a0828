"""Decides the result of one run, from how its process ended and what it left behind."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.model.hints import Hint
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.record_parts import ReportCounts, Result


class ProcessExit(NamedTuple):
    """How a process ended. At most one of `unfinished` and `failure` is set."""

    exit_code: int | None
    unfinished: str | None = None  # why it did not start, was stopped, or did not test the tree
    failure: str | None = None  # a timeout or a crash
    lacked_command: bool = False  # whether `unfinished` is about a command that a script names
    hint: Hint | None = None  # how to get past `unfinished`


def decide_result(
    ending: ProcessExit,
    changed: Sequence[str],
    problems: Sequence[str],
    tests: ReportCounts | None,
    min_tests: int,
) -> tuple[Result, str | None]:
    """Return the run's result and, unless it is a pass, the reason.

    `changed` are the snapshot's files that changed during the run. `problems` describe missing
    or unreadable reports and outputs.
    """
    failed_first = (ending.lacked_command or ending.exit_code == 0) and tests and tests.failures
    if ending.unfinished and not failed_first:
        return Result.UNFINISHED, ending.unfinished
    if changed:
        return Result.VOID, f"the tree changed during the run: {join_truncated(changed)}"
    if ending.failure:
        return Result.FAIL, ending.failure
    if ending.exit_code != 0:
        return Result.FAIL, f"exit code {ending.exit_code}"
    if problems:
        return Result.FAIL, join_truncated(problems, separator="; ")
    if tests and tests.failures:
        return Result.FAIL, f"the report holds {pluralize(tests.failures, 'failure')}"
    if tests and tests.executed < min_tests:
        executed = pluralize(tests.executed, "executed test")
        return Result.FAIL, f"the report holds {executed}, and min_tests is {min_tests}"
    return Result.PASS, None


def should_set_aside(
    result: Result, *, used_worktree: bool, made_up_tree: bool, has_setup: bool
) -> bool:
    """Return whether the gate should ignore a run in a clean copy that nobody asked for.

    `freeze`, `try`, `prove`, `push` and `watch` choose one, and a check with no `setup` may fail
    there only because ignored files are missing. A pass is ignored if it may have tested the
    worktree's code, as through an editable install, in place of a tree that the command made up.
    """
    if result == Result.PASS:
        return used_worktree and made_up_tree
    return not has_setup
