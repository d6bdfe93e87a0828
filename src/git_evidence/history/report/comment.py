"""The report in Markdown, short enough for a comment on a pull request.

Whatever a commit, a note or an artifact says is inside a code span or a code block.
"""

from collections.abc import Iterable, Iterator, Sequence

from git_evidence.explain import record_text
from git_evidence.explain.markdown import code, fenced, table_row
from git_evidence.history.report import outline, text
from git_evidence.history.report.excerpts import Excerpt, failed_in
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.outline import Cell, CommitOutline, ReportRun
from git_evidence.history.report.text import ByteBudget
from git_evidence.model.phrases import pluralize
from git_evidence.model.record_parts import Result
from git_evidence.model.verdict import CheckState

LIMIT = 65_000  # bytes. GitHub takes 65,536 characters; the rest is for a line of the poster's.
FRAME = 1_000  # of them, for headings and for saying what is left out
BLOCK = 8_000  # bytes of one commit's or one reply's lines
ROWS, NAMES = 20, 10  # flaky tests, and replies; failing tests of a run
SIGNS = {
    CheckState.PASS: "✅",
    CheckState.FAIL: "❌",
    CheckState.FLAKY: "🟡",
    CheckState.WAIVED: "🔵",
}


def render(report: Report) -> str:
    entries = list(map(outline.entry_of, report.commits))
    columns, more_columns = outline.columns_of(entries)
    top = _top(report, entries)
    head = _head(["Commit", "Verdict", *(code(text.heading(name)) for name in columns)])
    room = ByteBudget(LIMIT - FRAME - len(f"{top}{head}".encode()))

    # The order in which they ask for room is not the order in which they are shown.
    rows: dict[str, str] = {}
    causes = []
    for entry in (entry for entry in entries if not entry.admitted):
        cause = _commit(entry) if entry is entries[0] or _has_more_to_say(entry) else ""
        if not room.takes(row := _row(entry, columns), cause):
            break
        rows[entry.commit.id] = row
        causes.append(cause)
    refused = [entry for entry in entries if entry.commit.id in rows]
    admitted = [entry for entry in entries if entry.admitted]
    if room.is_short:
        room.close()
    waivers = room.fill(_waivers(entries))
    flaky, replies = room.fill(_flaky(report)), room.fill(_ledger(report))
    listed = room.fill(_row(entry, columns) for entry in admitted)
    rows.update(zip((entry.commit.id for entry in admitted), listed, strict=False))
    logs = [room.fill(_logs(report, entry)) for entry in refused]
    receipts = room.fill(_commit(entry) for entry in admitted)

    table = head + "".join(rows.get(entry.commit.id, "") for entry in entries)
    explanation = [p for cause, own in zip(causes, logs, strict=True) for p in (cause, *own) if p]
    left_out = {"commit": len(entries) - len(rows), "column": more_columns}
    parts = [top, *([table] if rows else [])]
    parts += _left_out(left_out, len(entries) - len(admitted) - len(refused), room)
    for title, pieces in (
        ("Not admitted", explanation),
        ("Waivers", waivers),
        ("Flaky tests", flaky),
        ("Ledger", replies),
    ):
        parts += [f"#### {title}\n", *pieces] if pieces else []
    if receipts:
        parts.append(_folded("Receipts of the admitted commits", "\n".join(receipts)))
    return "\n".join(parts)


def _top(report: Report, entries: Sequence[CommitOutline]) -> str:
    newest = f"The newest commit is **{entries[0].state}**." if entries[1:] else ""
    about = (
        f"{_code(report.name)}, as of {text.moment(report.at)}.",
        newest,
        outline.scope(report),
    )
    top = f"### git-evidence: {outline.headline(entries)}\n\n{' '.join(filter(None, about))}\n"
    if concerns := outline.concerns(report):
        top += "\n**Before you merge the newest:**\n\n" + fenced("\n".join(concerns))
    return top


def _has_more_to_say(entry: CommitOutline) -> bool:
    """Than its row. Where only tips are tested, most commits have no receipt at all."""
    return bool(entry.remarks or entry.others or any(c.runs or c.check.record for c in entry.cells))


def _left_out(numbers: dict[str, int], refusals: int, room: ByteBudget) -> list[str]:
    what = [pluralize(number, noun) for noun, number in numbers.items() if number]
    what += ["details"] if room.is_short else []
    if not what:
        return []
    among = f" Not admitted among those commits: {refusals}." if refusals else ""
    return [f"**Left out for want of room:** {', '.join(what)}.{among} `--format html` has more.\n"]


def _code(line: str, limit: int = 100) -> str:
    return code(text.line(line, limit))


def _head(titles: Sequence[str]) -> str:
    return table_row(titles) + table_row(["---"] * len(titles))


def _folded(summary: str, body: str) -> str:
    """The summary is HTML, so it must be our own words."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n</details>\n"


def _block(lines: Iterable[str]) -> str:
    room = ByteBudget(BLOCK)
    kept = room.fill(map(text.line, lines))
    return fenced("\n".join([*kept, "... and more"] if room.is_short else kept))


def _named(entry: CommitOutline) -> str:
    return f"{entry.short} {_code(entry.commit.title, 60)}"


def _row(entry: CommitOutline, columns: Sequence[str]) -> str:
    verdict = entry.state if entry.admitted else f"**{entry.state}**"
    return table_row([_named(entry), verdict, *(_state(entry.cell(name)) for name in columns)])


def _state(cell: Cell | None) -> str:
    if cell is None:
        return ""
    state, optional = cell.check.state, "" if cell.check.required else " (optional)"
    return f"{SIGNS.get(state, '⚪')}&nbsp;{state}{optional}"


def _commit(entry: CommitOutline) -> str:
    return f"{_named(entry)}\n\n{_block(_lines(entry))}"


def _lines(entry: CommitOutline) -> Iterator[str]:
    for cell in sorted(entry.cells, key=lambda cell: not cell.check.refuses):
        yield f"{record_text.truncate(cell.label, 60)}: {cell.check.state}"
        yield from (f"  {cause}" for cause in cell.causes)
        for run in cell.runs:
            yield from _run(run, "")
        yield from [f"  and {pluralize(cell.more, 'more run')}"] if cell.more else []
    yield from ["other receipts:"] if entry.others else []
    for run in entry.others:
        yield from _run(run, f"{record_text.label(run.receipt)}: ")
    yield from entry.remarks
    if not entry.admitted:
        yield f"hint: {entry.hint}"


def _run(run: ReportRun, label: str) -> Iterator[str]:
    marks = [f"[{mark}]" for mark in run.marks]
    yield "  " + "   ".join(filter(None, [label + run.receipt.result, *run.columns, *marks]))
    names = run.receipt.tests.failing[:NAMES] if run.receipt.tests else []
    yield from (f"    failed: {record_text.truncate(name, 200)}" for name in names)
    if names and (rest := failed_in(run.receipt) - len(names)) > 0:
        yield f"    and {rest} more"


def _logs(report: Report, entry: CommitOutline) -> Iterator[str]:
    for run in (cell.run for cell in entry.cells if cell.check.refuses):
        if run and run.receipt.result != Result.PASS:
            for log in report.excerpts.logs(run.receipt):
                yield _excerpt(log, f"{log.name} of {run.receipt.short_id}")


def _excerpt(excerpt: Excerpt, title: str) -> str:
    if not excerpt.data:
        return f"The {title} is {excerpt.remark or 'blank'}.\n"
    remark = f" ({excerpt.remark})" if excerpt.remark else ""
    return _folded(f"The {title}{remark}", fenced(text.lines(excerpt)))


def _waivers(entries: Sequence[CommitOutline]) -> Iterator[str]:
    for entry in entries:
        waived = [cell for cell in entry.cells if cell.check.state == CheckState.WAIVED]
        lines = [f"{cell.label}: waived {'; '.join(cell.causes)}" for cell in waived]
        yield from [f"{_named(entry)}\n\n{_block(lines)}"] if lines else []


def _flaky(report: Report) -> Iterator[str]:
    if report.flaky:
        rows = [
            [
                _code(test.name, 200) if test.name else "no test was named",
                _code(record_text.label(test.last_failure)),
                *map(str, (test.trees, test.failures, test.passes)),
            ]
            for test in report.flaky[:ROWS]
        ]
        yield _head(["Test", "Check", "Trees", "Failed", "Passed"]) + "".join(map(table_row, rows))
        yield from [f"And {rest} more.\n"] if (rest := len(report.flaky[ROWS:])) else []


def _ledger(report: Report) -> Iterator[str]:
    claimed = outline.claimed_in(report)
    for commit, reply, rows in claimed[:ROWS]:
        label = f" {_code(reply.label)}" if reply.label else ""
        lines = (
            f"{row.state}: {outline.claim_of(row)}{f' ({row.why})' if row.why else ''}"
            for row in rows
        )
        excerpt = _excerpt(report.excerpts.reply(reply), f"text of {reply.short_id}")
        yield f"Reply{label} on {commit.id[:7]}\n\n{_block(lines)}\n{excerpt}"
    yield from [f"And {rest} more.\n"] if (rest := len(claimed[ROWS:])) else []
