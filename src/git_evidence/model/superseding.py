"""The rule that a pass supersedes a failure only if the tests that failed have run and passed."""

import re
from collections.abc import Sequence, Set

from git_evidence.model.cases import CaseResult
from git_evidence.model.lost_tests import (
    executed_names,
    is_runners_entry,
    listed_failures,
    lost_failures,
    real_test_count,
)
from git_evidence.model.ratchet import has_legacy_count
from git_evidence.model.record_parts import MAX_FAILING_NAMES, Result, UnresolvedFailure
from git_evidence.model.records import Receipt

#: A test function or a module in Python's style, without its parameters.
PYTHON_TEST = re.compile(r"(?:^|\.)(?:test_\w+|\w+_test)$")
NUMBERED_WORD = re.compile(r"(?<![^\W_])[^\W\d_]*+\d[^\W_]*")


def unresolved_by(
    failure: Receipt,
    failure_cases: Sequence[CaseResult] | None,
    executed: int,
    cases: Sequence[CaseResult] | None,
) -> UnresolvedFailure | None:
    """Return why a pass that `executed` these `cases` does not supersede the failure, or None.

    Either list is None if it is not in this repository. The counts then decide as well. A void
    run's tests may be those of another tree, so any pass supersedes it.
    """
    if failure.result != Result.FAIL or not (failure.tests and failure.tests.failures):
        return None
    before = listed_failures(failure) if failure_cases is None else failure_cases
    has_enough = executed >= real_test_count(failure)
    needs_count = failure_cases is None or cases is None or failure.tests.suite_errors
    names = []
    if cases is not None:
        lost = lost_failures(before, cases)
        new = executed_names(cases).keys() - executed_names(before).keys()
        stems = set(map(_stem, new)) if lost.vanished else set()
        absent = (name for name in lost.vanished if not is_runners_entry(name))
        names = [*lost.skipped, *(n for n in absent if not (has_enough and _is_renamed(n, stems)))]
        if before and has_legacy_count(failure):  # its retries may put that count out of reach
            needs_count = False
    if names or (needs_count and not has_enough):
        return UnresolvedFailure(failure=failure.id, tests=names[:MAX_FAILING_NAMES])
    return None


def _is_renamed(name: str, new_stems: Set[str]) -> bool:
    """Return whether a test that only the pass has may be this one, under a generated name.

    Both runs had the same files. But a run that stops at its first failure lacks the later tests
    too, so where the form of a name tells which function it is, that function must have run.
    """
    if PYTHON_TEST.search(name.partition("[")[0]):
        return _stem(name) in new_stems
    return bool(new_stems)


def _stem(name: str) -> str:
    """Return a name without its parameters, and without each word that has a digit."""
    return NUMBERED_WORD.sub("", name.partition("[")[0])
