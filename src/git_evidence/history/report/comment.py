"""Renders the report as Markdown, short enough for a comment on a pull request.

All text from a commit, a note or an artifact goes inside a code span or a code block.
"""

from collections.abc import Iterable, Iterator, Sequence

from git_evidence.explain import record_text
from git_evidence.explain.markdown import code, fenced, table_row
from git_evidence.git.objects import Commit
from git_evidence.history.report import outline, text
from git_evidence.history.report.excerpts import Excerpt, failing_count
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.outline import Cell, CommitOutline, ReportRun
from git_evidence.history.report.text import ByteBudget
from git_evidence.history.report.waivers import WaiverText, waived_checks
from git_evidence.model.phrases import MANY_CHECKS, join_truncated, pluralize, truncate
from git_evidence.model.record_parts import Result
from git_evidence.model.verdict import CheckState

MAX_BYTES = 65_000  # GitHub allows 65,536 characters; the rest is for whoever posts the comment
RESERVED_BYTES = 1_000  # for headings, and for saying what is left out
MAX_BLOCK_BYTES = 8_000  # for the lines about one commit or one reply
MAX_ROWS = 20  # of flaky tests, and of replies
MAX_FAILING_SHOWN = 10  # names of failing tests, for each run
EMOJI: dict[str, str] = {
    CheckState.PASS: "✅",
    CheckState.FAIL: "❌",
    CheckState.FLAKY: "🟡",
    outline.FLAKY_REFUSES: "❌",
    CheckState.WAIVED: "🔵",
}


def render(report: Report) -> str:
    entries = outline.outline_commits(report)
    columns, more_columns = outline.columns_of(entries)
    introduction = _introduction(report, entries)
    head = _table_head(["Commit", "Verdict", *(code(text.heading(name)) for name in columns)])
    budget = ByteBudget(MAX_BYTES - RESERVED_BYTES - len(f"{introduction}{head}".encode()))

    # Spend the budget on the most important parts first. They are shown in another order, below.
    rows: dict[str, str] = {}
    causes: dict[str, str] = {}
    objections: dict[tuple[str, ...], CommitOutline] = {}  # the first commit that has each
    for entry in (entry for entry in entries if not entry.admitted):
        first = objections.setdefault(tuple(entry.objection_lines), entry)
        if entry.objection_lines[1:] and first is not entry:
            entry = entry._replace(objection_lines=[f"{entry.objection}, as for {first.short}"])
        cause = _commit_details(entry) if entry is entries[0] or _has_details(entry) else ""
        if not budget.reserve(row := _commit_row(entry, columns), cause):
            break
        rows[entry.commit.id] = row
        causes[entry.commit.id] = cause
    refused = [entry for entry in entries if entry.commit.id in rows]
    admitted = [entry for entry in entries if entry.admitted]
    if budget.is_exceeded:
        budget.close()
    waivers = budget.fill(_waivers(report))
    flaky, replies = budget.fill(_flaky(report)), budget.fill(_ledger(report))
    listed = budget.fill(_commit_row(entry, columns) for entry in admitted)
    rows.update(zip((entry.commit.id for entry in admitted), listed, strict=False))
    room_for_long_logs = budget.half()
    logs = [budget.fill(_logs(report, entry, room_for_long_logs)) for entry in refused]
    stale = [e for e in refused if not causes[e.commit.id] and report.stale.get(e.commit.id)]
    stale_causes = budget.fill(map(_commit_details, stale))
    causes.update(zip((entry.commit.id for entry in stale), stale_causes, strict=False))
    receipts = budget.fill(_commit_details(entry) for entry in admitted)

    table = head + "".join(rows.get(entry.commit.id, "") for entry in entries)
    explanation = [
        piece
        for cause, its_logs in zip(causes.values(), logs, strict=True)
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
    if notice := report.sync_notice:
        introduction += f"\n**{notice.advice}:** {_code(notice.command or '', 300)}\n"
    if contradiction := outline.contradiction_notice(report):
        introduction += f"\n**{contradiction}** See the ledger below.\n"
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
    return bool(entry.objection_lines or entry.remarks or entry.others or has_records)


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


def _commit_title(commit: Commit) -> str:
    return f"{commit.id[:7]} {_code(commit.title, 60)}"


def _commit_row(entry: CommitOutline, columns: Sequence[str]) -> str:
    verdict = entry.state if entry.admitted else f"**{entry.state}**"
    verdict += f" ({entry.objection})" if entry.objection else ""
    states = [_state_cell(entry, entry.cell(name)) for name in columns]
    return table_row([_commit_title(entry.commit), verdict, *states])


def _state_cell(entry: CommitOutline, cell: Cell | None) -> str:
    if cell is None:
        return ""
    state, optional = cell.state, "" if cell.check.required else " (optional)"
    share = f" ({share})" if (share := entry.share(cell)) else ""
    return f"{EMOJI.get(state, '⚪')}&nbsp;{state}{share}{optional}"


def _commit_details(entry: CommitOutline) -> str:
    return f"{_commit_title(entry.commit)}\n\n{_code_block(_detail_lines(entry))}"


def _detail_lines(entry: CommitOutline) -> Iterator[str]:
    yield from entry.objection_lines
    for cell in sorted(entry.cells, key=lambda cell: not cell.check.refuses):
        yield f"{truncate(cell.label, 60)}: {cell.state}"
        yield from (f"  {_waiver_line(waiver)}" for waiver in cell.waivers)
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


def _waiver_line(waiver: WaiverText) -> str:
    is_short = len(waiver.reason) <= 100 and "\n" not in waiver.reason
    return f"{waiver.origin}: {waiver.reason if is_short else 'see Waivers'}"


def _run_lines(run: ReportRun, label: str) -> Iterator[str]:
    marks = [f"[{mark}]" for mark in run.marks]
    yield "  " + "   ".join(filter(None, [label + run.receipt.result, *run.columns, *marks]))
    names = run.receipt.tests.failing[:MAX_FAILING_SHOWN] if run.receipt.tests else []
    yield from (f"    failed: {truncate(name, 200)}" for name in names)
    if names and (rest := failing_count(run.receipt) - len(names)) > 0:
        yield f"    and {rest} more"


def _logs(report: Report, entry: CommitOutline, room: ByteBudget) -> Iterator[str]:
    """Yield log excerpts of the runs that make the commit refused."""
    refusing = [cell for cell in entry.cells if cell.check.refuses]
    deciding = (next((r for r in c.runs if r.receipt in c.check.failures), c.run) for c in refusing)
    for receipt in dict.fromkeys(run.receipt for run in deciding if run):
        if receipt.result != Result.PASS:
            for log in report.excerpts.logs(receipt, room):
                yield _excerpt(log, f"{log.name} of {receipt.short_id}")


def _excerpt(excerpt: Excerpt, title: str) -> str:
    if not excerpt.text:
        whole = f" In a clone that has it: {code(excerpt.command)}" if excerpt.command else ""
        return f"The {title} is {excerpt.remark or 'blank'}.{whole}\n"
    remark = f" ({excerpt.remark})" if excerpt.remark else ""
    whole = f"For all of it: {code(excerpt.command)}\n\n" if excerpt.command else ""
    return _folded(f"The {title}{remark}", whole + fenced(excerpt.text))


def _waivers(report: Report) -> Iterator[str]:
    for waiver, checks, commits in waived_checks(report.commits):
        titles = join_truncated([_commit_title(commit) for commit in commits])
        heading = text.line(f"{join_truncated(checks, MANY_CHECKS)}: waived {waiver.origin}", 2000)
        reason = waiver.reason.replace("\n", "\n  ")
        yield f"{titles}\n\n{fenced(f'{heading}: {reason}')}"


def _flaky(report: Report) -> Iterator[str]:
    rows = [
        [
            _code(runs.test.name, 200) if runs.test.name else "no test was named",
            _code(record_text.label(runs.failed)),
            *map(str, (runs.test.trees, runs.test.failures, runs.test.passes)),
            runs.commit.id[:7],
            *(code(receipt.short_id) for receipt in (runs.failed, runs.passed)),
        ]
        for runs in report.flaky_runs[:MAX_ROWS]
    ]
    if rows:
        titles = ["Test", "Check", "Trees", "Failed", "Passed", "Commit", "Failed in", "Passed in"]
        yield _table_head(titles) + "".join(map(table_row, rows))
        more = f"And {rest} more. " if (rest := len(report.flaky) - len(rows)) else ""
        log_command = record_text.log_command(report.flaky_runs[0].failed)
        yield f"{more}For a run's log, give its id to `cat`, as in {code(log_command)}\n"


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
