"""Whether new tests fail without a change and pass with it."""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from git_evidence.model.cases import Case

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
    not_loaded: list[str]  # without it, since their code could not be imported or built


def is_test_file(path: str) -> bool:
    return bool(TEST_FILE.search(path))


def in_files(
    names: Sequence[str], paths: Sequence[str], texts: Callable[[], Iterable[str]]
) -> list[str]:
    """The tests that these files hold. Reports rarely name a file, so it goes by the file's name
    within a test's, or else by a test's last word within a file. Failing both, it is all of them.
    """
    stems = {re.escape(posixpath.splitext(posixpath.basename(path))[0]) for path in paths}
    in_name = re.compile(rf"(?<![\w-])(?:{'|'.join(sorted(stems))})[./:$]")
    if own := [name for name in names if in_name.search(name)]:
        return own
    words = {word for text in texts() for word in WORD.findall(text)}
    return [name for name in names if words.issuperset(_own_words(name))] or list(names)


def _own_words(name: str) -> list[str]:
    """Less its class or package, its parameters and its subtests."""
    plain = re.sub(r"[\[(].*|(\.Test\w*)/.*", r"\1", name)
    return WORD.findall(plain.rpartition(".")[2])


def turned(red: Sequence[Case], green: Sequence[Case], own: Iterable[str], broke: bool) -> Turned:
    """`broke` is whether the red run had errors outside its tests.

    A test that the red run lacks counts only if something failed there that is no test. Otherwise
    that run merely stopped early.
    """
    ran, failed = {case.name for case in red}, {c.name for c in red if c.outcome in FAILING}
    passed = {case.name for case in green if case.outcome == "passed"}
    not_built = broke or not red or bool(failed - {case.name for case in green})
    wanted = [name for name in dict.fromkeys(own) if name in passed]
    absent = [name for name in wanted if name not in ran] if not_built else []
    return Turned([name for name in wanted if name in failed], absent)
