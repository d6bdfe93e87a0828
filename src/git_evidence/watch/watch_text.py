"""What `watch` prints: a line for each result and, on a terminal, a table of commits by checks."""

import sys
from collections import Counter
from collections.abc import Collection, Sequence

from git_evidence.explain.check_groups import FEW_CHECKS, grouped
from git_evidence.explain.summary_text import NO_STANZA
from git_evidence.model.phrases import MANY_CHECKS, pluralize, truncate
from git_evidence.system.live_area import LiveArea, can_redraw
from git_evidence.system.terminal import (
    Line,
    colourize,
    escape_controls,
    is_coloured,
    print_lines,
)
from git_evidence.watch.backlog import Backlog, RunKey, WatchedCheck, WatchedCommit

QUEUED, RUNNING, SET_ASIDE, NO_SUCH_CHECK = "queued", "running", "set aside", "-"
UNCOLOURED = (QUEUED, NO_SUCH_CHECK)
MAX_BRANCHES_WIDTH = 30
IDLE = "evidence: nothing to run; waiting for a commit"


class WatchDisplay:
    """Writes to standard output. The table stays below the lines."""

    def __init__(self) -> None:
        self._area = LiveArea(sys.stdout) if can_redraw(sys.stdout) else None
        self._was_busy = True

    def print(self, lines: Sequence[Line]) -> None:
        if not self._area:
            print_lines(lines, sys.stdout)
        elif lines:
            self._area.print_above(lines)

    def show(self, backlog: Backlog, tried: Collection[RunKey], is_busy: bool) -> None:
        if self._area:
            table = table_lines(backlog, tried, self._area.height - 1, is_coloured(sys.stdout))
            self._area.draw(table if is_busy else [*table, IDLE])
        elif self._was_busy and not is_busy:
            self.print([IDLE])
        self._was_busy = is_busy


def table_lines(
    backlog: Backlog, tried: Collection[RunKey], height: int, coloured: bool
) -> list[str]:
    """Return a heading and a row for each commit, cut to `height` lines."""
    if not (commits := backlog.commits):
        return []
    shown = commits if len(commits) < height else commits[: max(height - 2, 1)]
    running = {key for _, key in backlog.running}
    states = [
        {c.verdict.name: _state(c, running, tried) for c in watched.checks if c.verdict.required}
        for watched in shown
    ]
    if any(len(row) > MANY_CHECKS for row in states):
        states = list(map(_by_stanza, states))
    names = list(dict.fromkeys(name for row in states for name in row if name))
    rows = [["commit", "branch", *map(escape_controls, names)]]
    for watched, row in zip(shown, states, strict=True):
        branches = escape_controls(truncate(", ".join(watched.branches), MAX_BRANCHES_WIDTH))
        rows.append([watched.commit.id[:7], branches, *(row.get(n, NO_SUCH_CHECK) for n in names)])
    widths = [max(len(RUNNING), *map(len, column)) for column in zip(*rows, strict=True)]

    lines = ["  ".join(map(str.ljust, rows[0], widths)).rstrip()]
    for watched, texts in zip(shown, rows[1:], strict=True):
        cells = list(map(str.ljust, texts, widths))
        cells[2:] = [_colourize_states(cell) if coloured else cell for cell in cells[2:]]
        lines.append("  ".join([*cells, _title(watched)]))
    hidden = len(commits) - len(shown)
    return [*lines, f"and {pluralize(hidden, 'more commit')}"] if hidden else lines


def _by_stanza(states: dict[str | None, str]) -> dict[str | None, str]:
    """Count the states of each stanza's checks, whose names all start with the stanza's."""
    groups = grouped(states, lambda name: str(name).partition(":")[0])
    alone = [names[0] for names in groups.values() if len(names) == 1]
    columns = {stanza: names for stanza, names in groups.items() if len(names) > 1}
    if len(alone) > FEW_CHECKS:
        columns[NO_STANZA], alone = alone, []
    row = {name: states[name] for name in alone}
    for column, names in columns.items():
        counts = Counter(states[name] for name in names)
        row[column] = ", ".join(f"{counts[state]} {state}" for state in sorted(counts))
    return row


def _colourize_states(cell: str) -> str:
    if not cell[0].isdigit():
        return colourize(cell, cell.strip() not in UNCOLOURED)
    counted = (part.split(" ", 1) for part in cell.split(", "))
    return ", ".join(f"{count} {_colourize_states(state)}" for count, state in counted)


def _state(check: WatchedCheck, running: Collection[RunKey], tried: Collection[RunKey]) -> str:
    if check.key in running:
        return RUNNING
    if check.lacks_run and check.attempt not in tried:
        return QUEUED
    return SET_ASIDE if check.has_set_aside_failure else check.verdict.state


def _title(watched: WatchedCommit) -> str:
    remark = "(policy unreadable) " if watched.problem else "" if watched.checks else "(no checks) "
    return remark + escape_controls(watched.commit.title)
