"""Which tests ran in one run, and do not run in another."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from git_evidence.model.cases import CaseResult, LostTests, failing_names, stored_test_name
from git_evidence.model.records import Receipt

#: What runners report as a failed test if code around the tests fails. No pass has such a name.
HOOK_ENTRY = re.compile(
    r'"(?:before|after) (?:all|each)" hook|Unhandled error|Test execution failure'
    r"|(?:^|\.)(?:TestMain|(?:setUp|tearDown)(?:Class|Module)|executionError|classMethod)\b"
    r"|^pytest\.internal$"
)
#: Likewise for a file that could not be loaded, where its tests' names do not start with that name.
LOAD_ENTRY = re.compile(
    r"Test suite failed to run|\._FailedTest\.|\.initializationError$|^test\.\S+\.[cm]?[jt]s$"
)
#: The parts of a name that may differ in each run.
GENERATED_PART = re.compile(
    r"""(?ix)
      [\da-f]{8} (?:-[\da-f]{4}){3} -[\da-f]{12}    # a UUID
    | \d{4}-\d\d-\d\d (?:[T_ ]\d[\d:.]*)?           # a date and a time
    | 0x[\da-f]+ | \d+\.\d{4,} | \d{5,}(?![\da-f])  # an address or a long number
    | (?<![a-z\d]) (?=[a-f]*\d) [\da-f]{6,}         # a hash
    | (?<![\w/]) [.~]{0,3} /(?:[\w.@+-]+/)+ (?:tmp\w+)?  # the folders of a path
    """
)
GROUP_SEPARATOR = re.compile(r"\.| > ")


def lost_tests(before: Sequence[CaseResult], after: Sequence[CaseResult]) -> LostTests:
    """Return the tests that were executed before and are not executed after.

    A name that stood for no test is left out, and so is one that only differs in generated parts.
    """
    executed_before, executed_after = executed_names(before), executed_names(after)
    gone, new = executed_before - executed_after, executed_after - executed_before
    skipped = gone & (_skipped(after) - _skipped(before))
    vanished = gone - skipped
    if failed := failing_names(before) & vanished.keys():
        groups = {group for name in executed_after for group in _groups_of(name)}
        for name in failed:
            # Vitest gives a file's name twice, as the class and as the test.
            is_group = name in groups or any(name == f"{g}.{g}" for g in groups & _groups_of(name))
            if is_group or HOOK_ENTRY.search(name) or (new and LOAD_ENTRY.search(name)):
                del vanished[name]
    unmatched = Counter(map(_pattern_of, new.elements())) if vanished else new
    for name in list(vanished.elements()) if new else ():
        if unmatched[pattern := _pattern_of(name)]:
            unmatched[pattern] -= 1
            vanished[name] -= 1
    return LostTests(list(+vanished), list(skipped), unmatched.total())


def lost_failures(before: Sequence[CaseResult], after: Sequence[CaseResult]) -> LostTests:
    """Return the tests that failed before and are not executed after."""
    lost, failed = lost_tests(before, after), failing_names(before)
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


def is_runners_entry(name: str) -> bool:
    """Return whether a failure under this name is the runner's own, and not a test's."""
    return bool(HOOK_ENTRY.search(name) or LOAD_ENTRY.search(name))


def real_test_count(failure: Receipt) -> int:
    """Return how many tests a run executed, without the runner's own entries that it lists."""
    counts = failure.tests
    return counts.executed - sum(map(is_runners_entry, counts.failing)) if counts else 0


def executed_names(cases: Iterable[CaseResult]) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome != "skipped")


def _skipped(cases: Iterable[CaseResult]) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome == "skipped")


def _groups_of(name: str) -> set[str]:
    """Return the modules, classes and suites that hold a test: `a` and `a.b` for `a.b.test_c`."""
    return {name[: separator.start()] for separator in GROUP_SEPARATOR.finditer(name)}


def _pattern_of(name: str) -> str:
    return GENERATED_PART.sub("*", name)
