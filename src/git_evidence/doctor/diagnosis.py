"""The findings that `doctor`'s probes yield, and the result for one area."""

from enum import StrEnum
from typing import NamedTuple

from git_evidence.model.hints import Hint, ShellCommand, command


class Problem(NamedTuple):
    """Something that is wrong, with its fix."""

    kind: str  # a stable name, for --json
    cause: str
    fix: Hint
    otherwise: Hint | None = None  # what to do if the situation is intended


class Remark(NamedTuple):
    """Something unusual that may well be intended."""

    text: str


class Fine(NamedTuple):
    """Something that is in order. It is shown only if its area has no problem and no error."""

    text: str


Finding = Problem | Remark | Fine


class AreaState(StrEnum):
    OK = "ok"
    PROBLEM = "problem"
    UNKNOWN = "unknown"


class Area(NamedTuple):
    """The findings of one probe, such as "hook" or "policy"."""

    name: str
    findings: list[Finding]
    error: Exception | None = None  # what stopped the probe before it finished

    @property
    def problems(self) -> list[Problem]:
        return [finding for finding in self.findings if isinstance(finding, Problem)]

    @property
    def remarks(self) -> list[str]:
        return [finding.text for finding in self.findings if isinstance(finding, Remark)]

    @property
    def summary(self) -> str:
        return "; ".join(finding.text for finding in self.findings if isinstance(finding, Fine))

    @property
    def state(self) -> AreaState:
        if self.problems:
            return AreaState.PROBLEM
        return AreaState.UNKNOWN if self.error else AreaState.OK


def edit_command(path: str) -> ShellCommand:
    """Return the command that opens a file in the user's editor, for a fix that needs judgement."""
    return command(ShellCommand("${EDITOR:-vi}"), path)
