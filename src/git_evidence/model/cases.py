"""The outcome of each test of a run, and how two runs differ in them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

NAME_KEPT = 1000  # characters
FAILING = ("failure", "error")


class Case(NamedTuple):
    outcome: str  # passed, skipped, failure or error
    name: str  # several tests may share one

    @property
    def line(self) -> bytes:
        return f"{self.outcome} {name_of(self.name)}\n".encode()


class Lost(NamedTuple):
    """Tests that were executed, and no longer are."""

    vanished: list[str]
    skipped: list[str]
    new: int  # executed tests that were not there: a renamed one is both


def name_of(reported: str) -> str:
    """As it is stored: on one line, and cut short."""
    return " ".join(reported[:NAME_KEPT].split())


def parse_cases(data: bytes) -> list[Case]:
    lines = (line.partition(" ") for line in data.decode(errors="replace").split("\n") if line)
    return [Case(outcome, name) for outcome, _, name in lines]


def modules_of(name: str) -> list[str]:
    """What a test's name starts with, up to each of its dots."""
    return [name[:at] for at, character in enumerate(name) if character == "."]


def failing(cases: Iterable[Case]) -> set[str]:
    return {case.name for case in cases if case.outcome in FAILING}


def lost(before: Sequence[Case], after: Sequence[Case]) -> Lost:
    # A module that could not be loaded is reported as one test, in place of those in it.
    modules = {case.name for case in before if case.outcome == "error"}
    if modules:
        modules &= {module for case in after for module in modules_of(case.name)}
    had, has = _executed(before) - Counter(modules), _executed(after)
    gone = had - has
    skipped = gone & (_skipped(after) - _skipped(before))
    return Lost(list(gone - skipped), list(skipped), (has - had).total())


def _executed(cases: Sequence[Case]) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome != "skipped")


def _skipped(cases: Sequence[Case]) -> Counter[str]:
    return Counter(case.name for case in cases if case.outcome == "skipped")
