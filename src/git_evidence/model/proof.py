"""Whether new tests fail without a change and pass with it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from git_evidence.model.cases import Case, modules_of

TEST_FILE = re.compile(
    r"""(?x)
      (?:^|/) (?i: tests? | specs? | testdata | e2e | __(?:tests|snapshots|mocks)__ ) /
    | \w\.\w*Tests?/
    | (?:^|/) (?: tests?[._-] | conftest\.py$ | Test[A-Z] ) [^/]*$
    | (?: [._-](?:tests?|spec|unittest) | [a-z0-9](?:Tests?|Spec|IT) ) \.\w+$
    | \.(?: bats | feature | t )$
    """
)
WORD = re.compile(r"\w+")
FAILING = ("failure", "error")


class Turned(NamedTuple):
    """Tests that pass with the change."""

    failed: list[str]  # without it
    not_loaded: list[str]  # without it, since their own code could not be imported or built
    not_reached: list[str]  # without it, since that run stopped for another cause


def is_test_file(path: str) -> bool:
    return bool(TEST_FILE.search(path))


def in_files(
    names: Sequence[str], paths: Sequence[str], texts: Callable[[], Iterable[str]]
) -> list[str]:
    """The tests that these files hold. Reports rarely name a file, so it goes by the file's name
    within a test's, or else by a test's last word within a file.
    """
    in_name = re.compile(f"(?:{'|'.join(sorted(set(map(_as_in_a_name, paths))))})[./:$]")
    if own := [name for name in names if in_name.search(name)]:
        return own
    words = {word for text in texts() for word in WORD.findall(text)}
    return [name for name in names if words.issuperset(_own_words(name))]


def _as_in_a_name(path: str) -> str:
    """A pattern: the file's stem, after nothing or after its own folder."""
    folder, stem = posixpath.split(posixpath.splitext(path)[0])
    parent = re.escape(posixpath.basename(folder))
    after_it = rf"|(?<![\w-]){parent}[./]" if parent else ""
    return rf"(?:^(?:\./)?{after_it}){re.escape(stem)}"


def _own_words(name: str) -> list[str]:
    """Less its class or package, its parameters and its subtests."""
    plain = re.sub(r"[\[(].*|(\.Test\w*)/.*", r"\1", name)
    return WORD.findall(plain.rpartition(".")[2])


def turned(red: Sequence[Case], green: Sequence[Case], own: Sequence[str], unbuilt: bool) -> Turned:
    """`own` are the tests of the changed files; where none could be placed, such as for changed
    data, any test counts that was seen to fail. `unbuilt` is whether the red run ended of itself,
    with no report or with errors outside its tests.
    """
    ran, failed = {case.name for case in red}, {c.name for c in red if c.outcome in FAILING}
    passed = dict.fromkeys(case.name for case in green if case.outcome == "passed")
    # What cannot be loaded is reported as a test: under its module's name, or under none of them.
    no_tests = failed - {case.name for case in green}
    modules = no_tests & {module for case in green for module in modules_of(case.name)}
    unbuilt = unbuilt or bool(no_tests - modules)
    absent = [name for name in dict.fromkeys(own) if name in passed and name not in ran]
    not_loaded = {name for name in absent if unbuilt or modules.intersection(modules_of(name))}
    return Turned(
        [name for name in dict.fromkeys(own or passed) if name in passed and name in failed],
        [name for name in absent if name in not_loaded],
        [name for name in absent if name not in not_loaded],
    )
