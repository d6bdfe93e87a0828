"""Which tests ran in one run, and do not run in another."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from git_evidence.model.cases import SUITE, CaseResult, LostTests, failing_names, stored_test_name
from git_evidence.model.generated_names import (
    case_number_remover,
    varying_stems,
    without_generated_parts,
)
from git_evidence.model.records import Receipt
from git_evidence.model.runner_entries import ENTRY, RunnerEntries, SourceOf, name_of_test


class Context(NamedTuple):
    """What is known of two runs besides their tests' names."""

    source_of: SourceOf = lambda name: None  # in the earlier run's tree
    #: Gives the tests of other passes on the later run's tree, which show what names are generated.
    reruns: Callable[[], Iterable[Sequence[CaseResult] | None]] = tuple
    is_same_tree: bool = False


NO_CONTEXT = Context()


def lost_tests(
    before: Sequence[CaseResult], after: Sequence[CaseResult], context: Context = NO_CONTEXT
) -> LostTests:
    """Return the tests that were executed before and are not executed after.

    Left out are a runner's entry whose tests now run, and a test that runs under another
    generated name or case number.
    """
    executed_before, executed_after = _executed(before), _executed(after)
    gone, new = executed_before - executed_after, executed_after - executed_before
    skipped = gone & (_named(after, "skipped") - _named(before, "skipped"))
    vanished = gone - skipped - _named(after, SUITE)
    failed = failing_names(before)
    entries = RunnerEntries(executed_after, bool(new), context.source_of)
    skipped_tests = [
        name for name in skipped if not (name in failed and entries.skips_itself(name))
    ]
    # Failed tests come last, so that they stay lost where too few new names match.
    lost = [name for name in vanished.elements() if name not in failed]
    lost += (
        name for name in vanished.elements() if name in failed and not entries.is_resolved(name)
    )
    if not (lost and new):
        return LostTests(_in_order(lost, vanished), skipped_tests, new.total())
    pattern_of = (
        without_generated_parts
        if context.is_same_tree
        else case_number_remover(executed_before, executed_after)
    )
    unmatched = Counter(map(pattern_of, new.elements()))
    lost = [name for name in lost if not _take(unmatched, [pattern_of(name_of_test(name))])]
    matched = 0
    for rerun in filter(None, context.reruns() if lost else ()):
        names = _executed(rerun).keys() - executed_before.keys()
        stems = varying_stems(names - new.keys(), new.keys() - names)
        left = [name for name in lost if not _take(stems, _starts(name_of_test(name), stems))]
        if len(left) < len(lost):  # one pass only, since each new name stands for one test
            lost, matched = left, len(lost) - len(left)
            break
    found = executed_before.keys() - lost  # a hook that failed after its test goes with that test
    lost = [name for name in lost if name_of_test(name) not in found]
    return LostTests(_in_order(lost, vanished), skipped_tests, max(unmatched.total() - matched, 0))


def lost_failures(
    before: Sequence[CaseResult], after: Sequence[CaseResult], context: Context = NO_CONTEXT
) -> LostTests:
    """Return the tests that failed before and are not executed after."""
    lost, failed = lost_tests(before, after, context), failing_names(before)
    vanished, skipped = ([name for name in names if name in failed] for names in lost[:2])
    return LostTests(vanished, skipped, lost.new)


def listed_failures(failure: Receipt) -> list[CaseResult]:
    """Return the first failing tests, which the receipt itself names.

    With an error outside any test, some of those names are suites', so none is returned.
    """
    names = failure.tests.failing if failure.tests and not failure.tests.suite_errors else ()
    return [CaseResult("failure", stored_test_name(name)) for name in dict.fromkeys(names)]


def lists_every_failure(failure: Receipt) -> bool:
    counts = failure.tests
    return bool(counts and len(counts.failing) >= counts.failures and not counts.suite_errors)


def real_test_count(
    failure: Receipt, after: Sequence[CaseResult] = (), context: Context = NO_CONTEXT
) -> int:
    """Return how many tests a run executed, without the runner's entries.

    A later run's tests show which names are those of suites and files. If the receipt lists an
    entry, then the failures that it has no room to list may be entries too.
    """
    if not (counts := failure.tests):
        return 0
    executed = _executed(after)
    entries = RunnerEntries(executed, False, context.source_of)
    absent = [name for name in map(stored_test_name, counts.failing) if name not in executed]
    listed = sum(
        entries.is_resolved(name) or entries.skips_itself(name)
        if after
        else bool(ENTRY.search(name))
        for name in absent
    )
    unlisted = max(counts.failed + counts.errored - len(counts.failing), 0)
    return counts.executed - (listed and listed + unlisted)


def _executed(cases: Iterable[CaseResult]) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome not in ("skipped", SUITE))


def _named(cases: Iterable[CaseResult], outcome: str) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome == outcome)


def _starts(name: str, stems: Iterable[str]) -> list[str]:
    """Return the stems that the name starts with, longest first."""
    return sorted(filter(name.startswith, stems), reverse=True)


def _take(stock: Counter[str], keys: Iterable[str]) -> bool:
    """Lower the count of the first key that has any left, and return whether one had."""
    for key in keys:
        if stock[key]:
            stock[key] -= 1
            return True
    return False


def _in_order(names: Iterable[str], order: Iterable[str]) -> list[str]:
    return list(filter(set(names).__contains__, order))
