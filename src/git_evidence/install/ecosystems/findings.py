"""What the rules find in a project: checks to write, and what they could not work out."""

from typing import NamedTuple

from git_evidence.model.policy import Check

TESTS, BUILD = "tests", "build"
NO_REPORT = "This runner writes no JUnit report here, so only its exit code counts."


class ProposedCheck(NamedTuple):
    """A check for the first policy. It is named for its role, such as "tests" or "lint"."""

    check: Check
    tool: str  # names the check where several tools have the same role
    comment: str
    generated: tuple[str, ...] = ()  # ignore rules, from `dir`, for what it leaves behind
    hides_reads: str = ""  # names a cache, not this check's own, that can spare it a read


class OpenQuestion(NamedTuple):
    """Something that the user has to decide or supply."""

    text: str


Finding = ProposedCheck | OpenQuestion


def has_tests(findings: list[Finding]) -> bool:
    return any(isinstance(found, ProposedCheck) and found.check.name == TESTS for found in findings)
