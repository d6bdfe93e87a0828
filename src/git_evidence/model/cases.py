"""The outcome of each test of a run, and the types for how two runs differ in them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from git_evidence.model.records import Receipt

MAX_TEST_NAME_LENGTH = 1000  # characters
FAILING_OUTCOMES = ("failure", "error")
#: In a list of outcomes, marks a suite that Node reports as a test whenever it holds none.
SUITE = "suite"
SEVERITY = {"passed": 0, "skipped": 1, "failure": 2, "error": 3}


class CaseResult(NamedTuple):
    outcome: str  # passed, skipped, failure or error; or SUITE
    name: str  # several tests may share one

    @property
    def has_failed(self) -> bool:
        return self.outcome in FAILING_OUTCOMES

    @property
    def line(self) -> bytes:
        return f"{self.outcome} {stored_test_name(self.name)}\n".encode()


class LostTests(NamedTuple):
    """Tests that were executed, and no longer are."""

    vanished: list[str]
    skipped: list[str]
    new: int  # tests that were not there before; a renamed test is both vanished and new


class WeakenedTests(NamedTuple):
    """Two runs of a check, of which the later executed fewer or other tests."""

    before: Receipt
    after: Receipt
    lost: LostTests | None  # None if the names are not in this repository
    base: str | None = None  # the commit that `before` is for
    #: The lost tests that had failed, each with where: "at 7f21c0e", or "in the run 5d1e0b7a".
    failed: Mapping[str, str] = {}


def most_severe(outcomes: Iterable[str]) -> str:
    return max(outcomes, key=SEVERITY.__getitem__)


def split_into_tests(outcomes: list[str], names_are_unique: bool) -> list[list[str]]:
    """Group the outcomes that one suite reports under one name into each test's attempts.

    Mocha allows distinct tests of one name. So a repeat is another attempt only if it follows a
    failure, or if the suite's own total shows that it has one test for each name.
    """
    if names_are_unique or len(outcomes) == 1:
        return [outcomes]
    failures = (at for at, outcome in enumerate(outcomes) if outcome in FAILING_OUTCOMES)
    start = next(failures, len(outcomes) - 1)
    return [*([outcome] for outcome in outcomes[:start]), outcomes[start:]]


def final_outcome(attempts: Sequence[str], exited_zero: bool) -> str:
    """Return a test's outcome. A retry lifts a failure only if the runner agreed, by exiting 0."""
    return "passed" if exited_zero and attempts[-1] == "passed" else most_severe(attempts)


def stored_test_name(reported: str) -> str:
    """Return a test's name as it is stored: on one line, and truncated."""
    return " ".join(reported[:MAX_TEST_NAME_LENGTH].split())


def parse_cases(data: bytes) -> list[CaseResult]:
    lines = (line.partition(" ") for line in data.decode(errors="replace").split("\n") if line)
    return [CaseResult(outcome, name) for outcome, _, name in lines]


def modules_of(name: str) -> list[str]:
    """Return the dotted prefixes of a test's name: `a` and `a.b` for `a.b.test_c`."""
    return [name[:at] for at, character in enumerate(name) if character == "."]


def failing_names(cases: Iterable[CaseResult]) -> set[str]:
    return {case.name for case in cases if case.has_failed}
