"""What `doctor` finds."""

from shlex import quote
from typing import NamedTuple


class Problem(NamedTuple):
    kind: str  # for programs
    cause: str
    fix: str  # a command line
    lead_in: str = ""  # what to know before typing it
    otherwise: str = ""  # a second hint, for whoever means it to be so


class Remark(NamedTuple):
    """What is unusual, and may well be meant."""

    text: str


class Fine(NamedTuple):
    """What was seen to be in order. It is shown if nothing else in its area is wrong."""

    text: str


Finding = Problem | Remark | Fine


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
    def state(self) -> str:
        return "problem" if self.problems else "unknown" if self.error else "ok"


def editing(path: str) -> str:
    """The fix for what only its author can put right."""
    return f"${{EDITOR:-vi}} {quote(path)}"
