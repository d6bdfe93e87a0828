"""Renders the report as Markdown, short enough for a comment on a pull request.

All text from a commit, a note or an artifact goes inside a code span or a code block.
"""

from collections.abc import Iterable, Iterator, Sequence

from git_evidence.explain import record_text
from git_evidence.explain.markdown import code, fenced, table_row
from git_evidence.history.report import outline, text
from git_evidence.history.report.excerpts import Excerpt, failing_count
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.outline import Cell, CommitOutline, ReportRun
from git_evidence.history.report.text import ByteBudget
from git_evidence.model.phrases import pluralize, truncate
from git_evidence.model.record_parts import Result
from git_evidence.model.verdict import CheckState

MAX_BYTES = 65_000  # GitHub allows 65,536 characters; the rest is for whoever posts the comment
RESERVED_BYTES = 1_000  # for headings, and for saying what is left out
MAX_BLOCK_BYTES = 8_000  # for the lines about one commit or one reply
MAX_ROWS = 20  # of flaky tests, and of replies
MAX_FAILING_SHOWN = 10  # names of failing tests, for each run
EMOJI = {
    CheckState.PASS: "✅",
    CheckState.FAIL: "❌",
    CheckState.FLAKY: "🟡",
    CheckState.WAIVED: "🔵",
}


def render(report: Report) -> str:
    entries = list(map(outline.outline_commit, report.commits))
    columns, more_columns = outline.columns_of(entries)
    introduction = _introduction(report, entries)
    head = _table_head(["Commit", "Verdict", *(code(text.heading(name)) for name in columns)])
    budget = ByteBudget(MAX_BYTES - RESERVED_BYTES - len(f"{introduction}{head}".encode()))

    # Spend the budget on the most important parts first. They are shown in another order, below.
    rows: dict[str, str] = {}
    causes = []
    for entry in (entry for entry in entries if not entry.admitted):
        cause = _commit_details(entry) if entry is entries[0] or _has_details(entry) else ""
        if not budget.reserve(row := _commit_row(entry, columns), cause):
            break
        rows[entry.commit.id] = row
        causes.append(cause)
    refused = [entry for entry in entries if entry.commit.id in rows]
    admitted = [entry for entry in entries if entry.admitted]
    if budget.is_exceeded:
        budget.close()
    waivers = budget.fill(_waivers(entries))
    flaky, replies = budget.fill(_flaky(report)), budget.fill(_ledger(report))
    listed = budget.fill(_commit_row(entry, columns) for entry in admitted)
    rows.update(zip((entry.commit.id for entry in admitted), listed, strict=False))
    logs = [budget.fill(_logs(report, entry)) for entry in refused]
    receipts = budget.fill(_commit_details(entry) for entry in admitted)

    table = head + "".join(rows.get(entry.commit.id, "") for entry in entries)
    explanation = [
        piece
        for cause, its_logs in zip(causes, logs, strict=True)
        for piece in (cause, *its_logs)
        if piece
    ]
    left_out = {"commit": len(entries) - len(rows), "column": more_columns}
    parts = [introduction, *([table] if rows else [])]
    parts += _left_out(left_out, len(entries) - len(admitted) - len(refused), budget)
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


def _introduction(report: Report, entries: Sequence[CommitOutline]) -> str:
    newest = f"The newest commit is **{entries[0].state}**." if entries[1:] else ""
    dated = f"{_code(report.name)}, as of {text.format_time(report.at)}."
    about = " ".join(filter(None, (dated, newest, outline.truncation_notice(report))))
    introduction = f"### git-evidence: {outline.headline(entries)}\n\n{about}\n"
    if concerns := outline.concerns(report):
        introduction += "\n**Before you merge the newest:**\n\n" + fenced("\n".join(concerns))
    return introduction


def _has_details(entry: CommitOutline) -> bool:
    """Return whether there is more to say about a commit than its row in the table.

    If only branch tips are tested, most commits have no receipt at all.
    """
    has_records = any(
        cell.runs or cell.check.record
        for cell in entry.cells
        if not entry.stanzas or cell.check.refuses
    )
    return bool(entry.remarks or entry.others or has_records)


def _left_out(numbers: dict[str, int], refusals: int, budget: ByteBudget) -> list[str]:
    """Return a paragraph on what did not fit, or nothing if everything fitted."""
    parts = [pluralize(number, noun) for noun, number in numbers.items() if number]
    parts += ["details"] if budget.is_exceeded else []
    if not parts:
        return []
    among = f" Not admitted among those commits: {refusals}." if refusals else ""
    return [
        f"**Left out for want of room:** {', '.join(parts)}.{among} `--format html` has more.\n"
    ]


def _code(line: str, limit: int = 100) -> str:
    return code(text.line(line, limit))


def _table_head(titles: Sequence[str]) -> str:
    return table_row(titles) + table_row(["---"] * len(titles))


def _folded(summary: str, body: str) -> str:
    """Return a collapsed section. `summary` is HTML, so it must never hold untrusted text."""
    return f"<details><summary>{summary}</summary>\n\n{body}\n</details>\n"


def _code_block(lines: Iterable[str]) -> str:
    budget = ByteBudget(MAX_BLOCK_BYTES)
    kept = budget.fill(map(text.line, lines))
    return fenced("\n".join([*kept, "... and more"] if budget.is_exceeded else kept))


def _commit_title(entry: CommitOutline) -> str:
    return f"{entry.short} {_code(entry.commit.title, 60)}"


def _commit_row(entry: CommitOutline, columns: Sequence[str]) -> str:
    verdict = entry.state if entry.admitted else f"**{entry.state}**"
    states = [_state_cell(entry, entry.cell(name)) for name in columns]
    return table_row([_commit_title(entry), verdict, *states])


def _state_cell(entry: CommitOutline, cell: Cell | None) -> str:
    if cell is None:
        return ""
    state, optional = cell.check.state, "" if cell.check.required else " (optional)"
    share = f" ({share})" if (share := entry.share(cell)) else ""
    return f"{EMOJI.get(state, '⚪')}&nbsp;{state}{share}{optional}"


def _commit_details(entry: CommitOutline) -> str:
    return f"{_commit_title(entry)}\n\n{_code_block(_detail_lines(entry))}"


def _detail_lines(entry: CommitOutline) -> Iterator[str]:
    for cell in sorted(entry.cells, key=lambda cell: not cell.check.refuses):
        yield f"{truncate(cell.label, 60)}: {cell.check.state}"
        yield from (f"  {cause}" for cause in cell.causes)
        for run in cell.runs:
            yield from _run_lines(run, "")
        if cell.more:
            yield f"  and {pluralize(cell.more, 'more run')}"
    if entry.others:
        yield "other receipts:"
    for run in entry.others:
        yield from _run_lines(run, f"{record_text.label(run.receipt)}: ")
    yield from entry.remarks
    if not entry.admitted:
        yield f"hint: {entry.hint}"


def _run_lines(run: ReportRun, label: str) -> Iterator[str]:
    marks = [f"[{mark}]" for mark in run.marks]
    yield "  " + "   ".join(filter(None, [label + run.receipt.result, *run.columns, *marks]))
    names = run.receipt.tests.failing[:MAX_FAILING_SHOWN] if run.receipt.tests else []
    yield from (f"    failed: {truncate(name, 200)}" for name in names)
    if names and (rest := failing_count(run.receipt) - len(names)) > 0:
        yield f"    and {rest} more"


def _logs(report: Report, entry: CommitOutline) -> Iterator[str]:
    """Yield log excerpts of the runs that make the commit refused."""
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
        if lines:
            yield f"{_commit_title(entry)}\n\n{_code_block(lines)}"


def _flaky(report: Report) -> Iterator[str]:
    if report.flaky:
        rows = [
            [
                _code(test.name, 200) if test.name else "no test was named",
                _code(record_text.label(test.last_failure)),
                *map(str, (test.trees, test.failures, test.passes)),
            ]
            for test in report.flaky[:MAX_ROWS]
        ]
        head = _table_head(["Test", "Check", "Trees", "Failed", "Passed"])
        yield head + "".join(map(table_row, rows))
        if rest := len(report.flaky[MAX_ROWS:]):
            yield f"And {rest} more.\n"


def _ledger(report: Report) -> Iterator[str]:
    claimed = outline.reply_claims(report)
    for commit, reply, rows in claimed[:MAX_ROWS]:
        label = f" {_code(reply.label)}" if reply.label else ""
        lines = (
            f"{row.state}: {outline.describe_claim(row)}{f' ({row.why})' if row.why else ''}"
            for row in rows
        )
        excerpt = _excerpt(report.excerpts.reply(reply), f"text of {reply.short_id}")
        yield f"Reply{label} on {commit.id[:7]}\n\n{_code_block(lines)}\n{excerpt}"
    if rest := len(claimed[MAX_ROWS:]):
        yield f"And {rest} more.\n"
