"""Whether new tests fail without a change and pass with it."""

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


class Turned(NamedTuple):
    """Tests that pass with the change."""

    failed: list[str]  # without it
    not_loaded: list[str]  # without it, since their own code could not be imported or built
    unseen: list[str]  # without it, so that it is not known how they do there


def is_test_file(path: str) -> bool:
    return bool(TEST_FILE.search(path))


def in_files(names: Iterable[str], paths: Iterable[str]) -> set[str]:
    """The tests whose names start with one of these files, as a path or as a module. A runner may
    leave out the first folders.
    """
    files = (tuple(re.split(r"[./]+", posixpath.splitext(path)[0])) for path in paths)
    starts = {file[at:] for file in files for at in range(len(file))}
    starts.discard(("test",))  # Node's runner gives every test that class
    split = {name: tuple(re.split(r"[./:$]+", name.removeprefix("./"))) for name in names}
    return {
        n for n, words in split.items() if any(words[:at] in starts for at in range(len(words)))
    }


def turned(
    red: Sequence[CaseResult],
    green: Sequence[CaseResult],
    paths: Sequence[str],
    unbuilt: bool,
    base: Callable[[], Sequence[CaseResult] | None],
) -> Turned:
    """`paths` are the changed test files. `unbuilt` is whether the red run ended of itself, with no
    report or with errors outside its tests.

    Where names do not show that a test is of those files, it asks how the `base` did with its own
    tests, since a test may fail there anyway. That gives None if it left no whole report.
    """
    ran, failed = {case.name for case in red}, failing_names(red)
    passed = list(dict.fromkeys(case.name for case in green if case.outcome == "passed"))
    absent = [name for name in passed if name not in ran]
    # What cannot be loaded is reported as a test: under its module's name, or under none of them.
    no_tests = failed - {case.name for case in green}
    own = in_files(passed, paths)
    seen = [name for name in passed if name in failed and name in own]
    not_loaded = [n for n in absent if n in own and no_tests.intersection(modules_of(n))]
    if seen or not_loaded or not (failed or unbuilt):
        return Turned(seen, not_loaded, absent)
    if (before := base()) is None:
        return Turned([], [], [name for name in passed if name in failed or name not in ran])
    known, anyway = {case.name for case in before}, failing_names(before)
    seen = [name for name in passed if name in failed and name not in anyway]
    if unbuilt or no_tests - known:
        not_loaded = [name for name in absent if name in own or name not in known]
    return Turned(seen, not_loaded, absent)
