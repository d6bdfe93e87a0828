"""Renders `doctor`'s findings as text and as JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from git_evidence.doctor.diagnosis import Area, AreaState
from git_evidence.model.phrases import pluralize
from git_evidence.system.terminal import HighlightedLine, Line, describe_error, hint_line

Entry = tuple[Line, list[Line]]  # a line of the result, and its hints


def entries(area: Area) -> Iterator[Entry]:
    """Yield the lines for one area, each with its hints."""

    def line(word: str, text: str) -> Line:
        return HighlightedLine(f"{area.name:<11}", f"{word:<8}", f" {text}")

    if area.state == AreaState.OK:
        yield line("ok", area.summary), []
    for problem in area.problems:
        hints = [hint_line(hint) for hint in (problem.fix, problem.otherwise) if hint]
        yield line("problem", problem.cause), hints
    if area.error:
        message, fix = describe_error(area.error)
        yield line("unknown", message), [hint_line(fix)] if fix else []
    for remark in area.remarks:
        yield f"{area.name:<11}{'remark':<8} {remark}", []


def summary(areas: Sequence[Area]) -> str:
    """Return the last line, which counts the problems and names the unfinished areas."""
    problems = sum(len(area.problems) for area in areas)
    count = f"found {pluralize(problems, 'problem') if problems else 'no problem'}"
    unfinished = [area.name for area in areas if area.error]
    return f"{count}; could not look at all of: {', '.join(unfinished)}" if unfinished else count


def document(areas: Sequence[Area]) -> dict[str, Any]:
    """Return what `--json` prints."""
    return {
        "healthy": all(area.state == AreaState.OK for area in areas),
        "problems": [
            {
                "area": area.name,
                "kind": problem.kind,
                "cause": problem.cause,
                "fix": problem.fix.command or problem.fix.advice,
            }
            for area in areas
            for problem in area.problems
        ],
        "areas": [
            {
                "name": area.name,
                "state": area.state,
                "summary": area.summary if area.state == AreaState.OK else None,
                "remarks": area.remarks,
                "error": describe_error(area.error)[0] if area.error else None,
            }
            for area in areas
        ],
    }
