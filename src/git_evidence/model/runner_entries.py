"""A runner's entries: what a report lists as a failed test when code around the tests fails.

No pass has such a name, so each entry is resolved by the tests that it kept from running.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cached_property

#: Returns the source of the file, module or package with this name, or None if there is none.
SourceOf = Callable[[str], str | None]

#: The entries that a name alone gives away. A match's group is the `test` that a hook ran for,
#: the `file` that failed, or else a class, module or package. With none, it stands for no test.
ENTRY = re.compile(
    r"""(?x)
      (?:^|\.) "(?:before|after)\ (?:all|each)"\ hook (?: .*\ for\ "(?P<test>.*)" | [: ].* )? $
    | ^(?:test\.(?=/|\w:|\S+$) | Test\ suite\ failed\ to\ run\.) (?P<file>.+\.[cm]?[jt]sx?) $
    | ^unittest\.loader\._FailedTest\. (?P<module>\S+) $
    | ^(?:setUp|tearDown)(?:Class|Module)\ \( (?P<fixture>\S+) \)$
    | ^(?:org\.junit\.\S+|UnknownClass)\.initializationError$
    | ^(?P<group>\S+) \. (?: TestMain | \[(?:build|setup)\ failed\] | classMethod
        | (?:setUp|tearDown)(?:Class|Module) | (?:initialization|execution)Error ) $
    | ^(?: TestMain | pytest\.internal | vitest\ unhandled\ errors\..*
        | Unhandled\ error\ between\ tests | Uncaught\ error\ outside\ test\ suite
        | Test\ suite\ failed\ to\ run\..* | Test\ execution\ failure:\ could\ be\ caused\ by\ .* )$
    """
)
GROUP_SEPARATOR = re.compile(r"[.$]| > ")
#: In source: a test in Python or Go, a test's fixed title in JavaScript, and a module's own skip.
DEFINITION = re.compile(
    r"(?m)^[ \t]*(?:async )?def test|^class (?:Test|\w+Tests?\b)|^func (?:Test(?!Main\b)|Fuzz)"
)
TITLE = re.compile(r"""(?:\b(?:it|test)|\))\(\s*(["'`])((?:(?!\1)[^\\$%\n])+)\1\s*,""")
MODULE_SKIP = re.compile(r"(?m)^(?:\w+ = )?pytest\.importorskip\(|allow_module_level=True")


class RunnerEntries:
    """Tells which of a run's failing names are entries that a later run has resolved."""

    def __init__(self, executed: Collection[str], has_new_tests: bool, source_of: SourceOf) -> None:
        """The first two describe the later run. The sources are those of the failing run."""
        self._executed = executed
        self._has_new_tests = has_new_tests
        self._source_of = source_of

    def is_resolved(self, name: str) -> bool:
        """Return whether the name is an entry whose tests have run, or that had none."""
        if not (entry := ENTRY.search(name)):
            may_be_module = "test" in name.rpartition(".")[2]  # as pytest collects them
            return self._is_group(name) or (may_be_module and self._defines_no_test(name))
        if not entry.lastgroup:
            return True
        part = entry[entry.lastgroup]
        if entry.lastgroup == "test":  # which may be in a suite within the hook's
            suite = name[: entry.start()]
            ends = f".{part}", f" {part}"
            return any(n.startswith(suite) and f".{n}".endswith(ends) for n in self._executed)
        if entry.lastgroup == "file":
            return self._has_run_file(part)
        is_held = any(f".{group}".endswith(f".{part}") for group in self._groups)
        return is_held or self._defines_no_test(part)

    def skips_itself(self, module: str) -> bool:
        """Return whether the name is that of a module which, once it loads, may skip itself."""
        return bool(MODULE_SKIP.search(self._source_of(module) or ""))

    @cached_property
    def _groups(self) -> set[str]:
        return _groups_of(self._executed)

    def _is_group(self, name: str) -> bool:
        # Vitest gives a file's name twice, as the class and as the test.
        half = name[: len(name) // 2]
        return (half if name == f"{half}.{half}" else name) in self._groups

    def _defines_no_test(self, name: str) -> bool:
        source = self._source_of(name)
        return source is not None and not DEFINITION.search(source)

    def _has_run_file(self, path: str) -> bool:
        """Look for the file's titles, since Node and Jest do not report a test's file."""
        if not (titles := [title for _, title in TITLE.findall(self._source_of(path) or "")]):
            return self._has_new_tests
        choices = "|".join(re.escape(" ".join(title.split())) for title in titles)
        return any(map(re.compile(rf"(?:^|[. ])(?:{choices})$").search, self._executed))


def name_of_test(name: str) -> str:
    """Return the name of the test that a hook's entry is for. Any other name stays as it is."""
    entry = ENTRY.search(name)
    return (
        f"{name[: entry.start()]}.{entry['test']}".lstrip(".") if entry and entry["test"] else name
    )


def _groups_of(names: Iterable[str]) -> set[str]:
    """Return the modules, classes and suites that hold tests: `a` and `a.b` for `a.b.test_c`."""
    return {name[: found.start()] for name in names for found in GROUP_SEPARATOR.finditer(name)}
