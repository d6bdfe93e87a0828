"""The rule that a pass supersedes a failure only if the tests that failed have run and passed."""

from collections.abc import Sequence

from git_evidence.model.cases import CaseResult
from git_evidence.model.lost_tests import Context, listed_failures, lost_failures, real_test_count
from git_evidence.model.ratchet import has_legacy_count
from git_evidence.model.record_parts import MAX_FAILING_NAMES, Result, UnresolvedFailure
from git_evidence.model.records import Receipt


def unresolved_by(
    failure: Receipt,
    failure_cases: Sequence[CaseResult] | None,
    executed: int,
    cases: Sequence[CaseResult] | None,
    context: Context,
) -> UnresolvedFailure | None:
    """Return why a pass that `executed` these `cases` does not supersede the failure, or None.

    Either list is None if it is not in this repository. The counts then decide as well. A void
    run's tests may be those of another tree, so any pass supersedes it.
    """
    if failure.result != Result.FAIL or not (failure.tests and failure.tests.failures):
        return None
    before = listed_failures(failure) if failure_cases is None else failure_cases
    needs_count = failure_cases is None or cases is None or failure.tests.suite_errors
    names = []
    if cases is not None:
        lost = lost_failures(before, cases, context._replace(is_same_tree=True))
        names = [*lost.skipped, *lost.vanished]
        if before and has_legacy_count(failure):  # its retries may put that count out of reach
            needs_count = False
    if names or (needs_count and executed < real_test_count(failure, cases or (), context)):
        return UnresolvedFailure(failure=failure.id, tests=names[:MAX_FAILING_NAMES])
    return None
