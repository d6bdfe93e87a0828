"""What `doctor` finds."""

from enum import StrEnum
from typing import NamedTuple

from git_evidence.model.hints import Hint, ShellCommand, command


class Problem(NamedTuple):
    kind: str  # for programs
    cause: str
    fix: Hint
    otherwise: Hint | None = None  # a second hint, for whoever means it to be so


class Remark(NamedTuple):
    """What is unusual, and may well be meant."""

    text: str


class Fine(NamedTuple):
    """What was seen to be in order. It is shown if nothing else in its area is wrong."""

    text: str


Finding = Problem | Remark | Fine


class AreaState(StrEnum):
    OK = "ok"
    PROBLEM = "problem"
    UNKNOWN = "unknown"


class Area(NamedTuple):
    name: str
    findings: list[Finding]
    error: Exception | None = None  # what kept it from being seen whole

    @property
    def problems(self) -> list[Problem]:
        return [one for one in self.findings if isinstance(one, Problem)]

    @property
    def remarks(self) -> list[str]:
        return [one.text for one in self.findings if isinstance(one, Remark)]

    @property
    def summary(self) -> str:
        return "; ".join(one.text for one in self.findings if isinstance(one, Fine))

    @property
    def state(self) -> AreaState:
        if self.problems:
            return AreaState.PROBLEM
        return AreaState.UNKNOWN if self.error else AreaState.OK


def editing(path: str) -> ShellCommand:
    """The fix for what only its author can put right."""
    return command(ShellCommand("${EDITOR:-vi}"), path)
