"""Renders the report as one web page, which runs no script and loads nothing."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from shlex import join
from typing import Any

import jinja2
from markupsafe import Markup, escape

from git_evidence import __version__
from git_evidence.explain import record_text
from git_evidence.explain.record_text import describe_signature
from git_evidence.history.report import outline, text
from git_evidence.history.report.excerpts import Excerpt, failing_count
from git_evidence.history.report.gathering import Report
from git_evidence.history.report.outline import CommitOutline, ReportRun
from git_evidence.history.report.plots import plots_of
from git_evidence.history.report.text import ByteBudget
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.verdict import CheckState

MAX_RECEIPTS_BYTES, MAX_LEDGER_BYTES = 6 << 20, 1 << 20
MAX_ROWS = 100  # in each list


def render(report: Report) -> str:
    entries = list(map(outline.outline_commit, report.commits))
    columns, more_columns = outline.columns_of(entries)
    environment = _environment(report)
    parts: Any = environment.get_template("parts.html").module
    refused_first = sorted(entries, key=lambda entry: entry.admitted)
    cards = ByteBudget(MAX_RECEIPTS_BYTES).fill(map(parts.card, refused_first))
    claimed = outline.reply_claims(report)
    style = files(__package__).joinpath("templates/page.css").read_text("utf-8")
    states = {cell.check.state for entry in entries for cell in entry.cells}
    page = environment.get_template("page.html").render(
        report=report,
        headline=outline.headline(entries),
        scope=outline.truncation_notice(report),
        entries=entries,
        columns=columns,
        more_columns=more_columns,
        legend={state: why for state, why in outline.MEANINGS.items() if state in states},
        has_optional=any(not cell.check.required for entry in entries for cell in entry.cells),
        cards={entry.commit.id: card for entry, card in zip(refused_first, cards, strict=False)},
        plots=list(plots_of(entries, columns)),
        waivers=list(_waivers(entries)),
        flaky=report.flaky,
        concerns=outline.concerns(report),
        claimed=claimed,
        replies=ByteBudget(MAX_LEDGER_BYTES).fill(map(parts.reply_card, claimed)),
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        version=__version__,
    )
    return f"{page}\n"


def _environment(report: Report) -> jinja2.Environment:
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
        lines=_excerpt_html,
        format_time=text.format_time,
        counted=pluralize,
    )
    environment.globals.update(
        MAX_ROWS=MAX_ROWS,
        record_text=record_text,
        excerpts=report.excerpts,
        facts=_facts,
        failing_count=failing_count,
        describe_claim=outline.describe_claim,
    )
    return environment


def _escape_printed(value: object) -> object:
    """Escape and shorten a value. Jinja calls this on all output, so no template can forget to."""
    return text.line(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _excerpt_html(excerpt: Excerpt) -> Markup:
    return escape(text.lines(excerpt))


def _waivers(entries: Sequence[CommitOutline]) -> Iterator[tuple[CommitOutline, outline.Cell]]:
    return (
        (entry, cell)
        for entry in entries
        for cell in entry.cells
        if cell.check.state == CheckState.WAIVED
    )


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
