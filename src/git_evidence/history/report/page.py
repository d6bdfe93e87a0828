"""Renders the report as one web page, which runs no script and loads nothing."""

import base64
import hashlib
from importlib.resources import files
from shlex import join
from typing import Any

import jinja2
from markupsafe import Markup, escape

from git_evidence import __version__
from git_evidence.explain import record_text
from git_evidence.explain.record_text import describe_signature
from git_evidence.git.objects import Commit
from git_evidence.history.report import outline, text
from git_evidence.history.report.excerpts import failing_count
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.outline import CommitOutline, ReportRun
from git_evidence.history.report.plots import plots_of
from git_evidence.history.report.text import ByteBudget
from git_evidence.history.report.waivers import waived_checks
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.records import Receipt

MAX_RECEIPTS_BYTES = 6 << 20
MAX_LONG_LOGS_BYTES = 1 << 20  # among the receipts
MAX_LEDGER_BYTES = MAX_WAIVERS_BYTES = 1 << 20
MAX_ROWS = 100  # in each list


class Links:
    """Gives the ids of the cards and runs on the page, so that no link leads nowhere."""

    def __init__(self) -> None:
        self.cards: dict[str, CommitOutline] = {}  # by commit; those that the page has room for

    def to_card(self, commit: Commit) -> str | None:
        return _card_id(commit) if commit.id in self.cards else None

    def to_run(self, commit: Commit, receipt: Receipt) -> str | None:
        entry = self.cards.get(commit.id)
        return _run_id(commit, receipt) if entry and entry.first_run(receipt) else None


def render(report: Report) -> str:
    entries = outline.outline_commits(report)
    columns, more_columns = outline.columns_of(entries)
    environment = _environment(report, links := Links())
    parts: Any = environment.get_template("parts.html").module
    with_flaky = {runs.commit.id for runs in report.flaky_runs}
    by_priority = sorted(entries, key=lambda e: (e.admitted, e.commit.id not in with_flaky))
    cards = ByteBudget(MAX_RECEIPTS_BYTES).fill(map(parts.card, by_priority))
    links.cards = {entry.commit.id: entry for entry in by_priority[: len(cards)]}
    claimed, waived = outline.reply_claims(report), waived_checks(report.commits)
    style = files(__package__).joinpath("templates/page.css").read_text("utf-8")
    cells = [cell for entry in entries for cell in (*entry.cells, *entry.grid_only.values())]
    states = {cell.state for cell in cells}
    page = environment.get_template("page.html").render(
        report=report,
        headline=outline.headline(entries),
        scope=outline.truncation_notice(report),
        entries=entries,
        columns=columns,
        more_columns=more_columns,
        legend={state: why for state, why in outline.MEANINGS.items() if state in states},
        has_optional=any(not cell.check.required for cell in cells),
        cards=dict(zip(links.cards, cards, strict=True)),
        plots=list(plots_of(entries, columns)),
        waived=waived,
        waivers=ByteBudget(MAX_WAIVERS_BYTES).fill(map(parts.waiver_card, waived[:MAX_ROWS])),
        flaky=report.flaky,
        concerns=outline.concerns(report),
        claimed=claimed,
        contradiction=outline.contradiction_notice(report),
        replies=ByteBudget(MAX_LEDGER_BYTES).fill(map(parts.reply_card, claimed)),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=__version__,
    )
    return f"{page}\n"


def _environment(report: Report, links: Links) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=_escape_printed,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        line=text.line,
        heading=text.heading,
        lines=_lines_html,
        listed=join_truncated,
        format_time=text.format_time,
        counted=pluralize,
    )
    environment.globals.update(
        MAX_ROWS=MAX_ROWS,
        MAX_RUNS_SHOWN=outline.MAX_RUNS_SHOWN,
        FLAKY_REFUSES=outline.FLAKY_REFUSES,
        record_text=record_text,
        excerpts=report.excerpts,
        room_for_long_logs=ByteBudget(MAX_LONG_LOGS_BYTES),
        links=links,
        card_id=_card_id,
        run_id=_run_id,
        facts=_facts,
        failing_count=failing_count,
        describe_claim=outline.describe_claim,
    )
    return environment


def _escape_printed(value: object) -> object:
    """Escape and shorten a value. Jinja calls this on all output, so no template can forget to."""
    return text.line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines_html(lines: str) -> Markup:
    """Escape a text of several lines, which the caller has shortened already."""
    return escape(text.lines(lines))


def _card_id(commit: Commit) -> str:
    return f"c-{commit.id[:12]}"


def _run_id(commit: Commit, receipt: Receipt) -> str:
    return f"{_card_id(commit)}-run-{receipt.id[:12]}"


def _facts(run: ReportRun) -> dict[str, str]:
    """Return the labelled facts that are listed under a receipt."""
    receipt, (code, duration, host, _, counts) = run.receipt, run.columns
    facts = {
        "Command": join(receipt.command),
        "Outcome": ", ".join(filter(None, (receipt.reason or code, counts))),
        "Started": ", took ".join(filter(None, (text.format_time(receipt.time), duration))),
        "Host": host,
        "Tree": receipt.tree[:12] if receipt.tree else "none: it was imported from a RECEIPT.json",
        "Uncommitted": join_truncated(receipt.dirty_paths),
        "Signature": describe_signature(receipt, run.verdict.trust),
        "Model": receipt.provenance.model_id_reported if receipt.provenance else None,
        "Outputs": join_truncated(list(receipt.outputs)),
        "Caveats": "; ".join(record_text.caveats(receipt)),
    }
    return {name: fact for name, fact in facts.items() if fact}
