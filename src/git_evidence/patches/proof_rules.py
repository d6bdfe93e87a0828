"""Decides which tests fail without a change and pass with the change."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from git_evidence.model.cases import CaseResult, failing_names, modules_of

TEST_FILE = re.compile(
    r"""(?x)
      (?:^|/) (?i: tests? | specs? | testdata | e2e | __(?:tests|snapshots|mocks)__ ) /
    | \w\.\w*Tests?/
    | (?:^|/) (?: tests?[._-] | conftest\.py$ | Test[A-Z] ) [^/]*$
    | (?: [._-](?:tests?|spec|unittest) | [a-z0-9](?:Tests?|Spec|IT) ) \.\w+$
    | \.(?: bats | feature | t )$
    """
)


class FixedTests(NamedTuple):
    """Tests that pass with the change, by what happened to them without the change."""

    failed: list[str]
    not_loaded: list[str]  # their own code could not be imported or built
    not_run: list[str]  # so it is not known whether they would fail


def is_test_file(path: str) -> bool:
    return bool(TEST_FILE.search(path))


def in_files(names: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return the test names that start with the path or the module name of any of these files.

    A test runner may leave the first folders out of a name.
    """
    files = (tuple(re.split(r"[./]+", posixpath.splitext(path)[0])) for path in paths)
    starts = {file[at:] for file in files for at in range(len(file))}
    starts.discard(("test",))  # Node's runner gives every test that class
    split = {name: tuple(re.split(r"[./:$]+", name.removeprefix("./"))) for name in names}
    return {
        name
        for name, words in split.items()
        if any(words[:at] in starts for at in range(len(words)))
    }


def rewritten_names(failing: set[str], after: Sequence[CaseResult], has_passed: bool) -> list[str]:
    """Return those of the old tests that fail on the new code which do not in the run `after`.

    Only test files differ between the two runs. A run that failed may have stopped early, so a test
    counts as removed only if `after` passed.
    """
    reached = failing if has_passed else failing & {case.name for case in after}
    return sorted(reached - failing_names(after))


def find_fixed_tests(
    red: Sequence[CaseResult],
    green: Sequence[CaseResult],
    paths: Sequence[str],
    build_failed: bool,
    run_base: Callable[[], Sequence[CaseResult] | None],
) -> FixedTests:
    """Compare the red run, which lacks the change, with the green run, which has the change.

    `paths` are the changed test files. `build_failed` says that the red run exited by itself, with
    no report or with errors outside its tests.

    If the names do not show that a test belongs to those files, the test may fail on the base
    anyway. Only then is `run_base` called, which runs the base with its own tests, and returns None
    if that run left no complete report.
    """
    ran, failed = {case.name for case in red}, failing_names(red)
    passed = list(dict.fromkeys(case.name for case in green if case.outcome == "passed"))
    absent = [name for name in passed if name not in ran]
    # Runners report code that cannot be loaded as a failed test, under its module's name or under
    # a name that no real test has.
    load_errors = failed - {case.name for case in green}
    in_changed_files = in_files(passed, paths)
    fixed = [name for name in passed if name in failed and name in in_changed_files]
    not_loaded = [
        name
        for name in absent
        if name in in_changed_files and load_errors.intersection(modules_of(name))
    ]
    if fixed or not_loaded or not (failed or build_failed):
        return FixedTests(fixed, not_loaded, absent)
    if (before := run_base()) is None:
        return FixedTests([], [], [name for name in passed if name in failed or name not in ran])
    on_base, fail_on_base = {case.name for case in before}, failing_names(before)
    fixed = [name for name in passed if name in failed and name not in fail_on_base]
    if build_failed or load_errors - on_base:
        not_loaded = [name for name in absent if name in in_changed_files or name not in on_base]
    return FixedTests(fixed, not_loaded, absent)
