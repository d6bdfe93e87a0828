"""What `export`, `inspect` and `import` say."""

from shlex import join
from typing import Any

from git_evidence.bundles import layout
from git_evidence.bundles.importing import ImportResult
from git_evidence.bundles.inspection import InspectedKind, Inspection
from git_evidence.bundles.packing import PackedBundle
from git_evidence.explain import documents, record_text
from git_evidence.model.hints import Hint, evidence, git
from git_evidence.model.phrases import pluralize, truncate
from git_evidence.model.records import Receipt
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, warning_line

SHOWN = 20


def export_lines(receipt: Receipt, gathered: PackedBundle) -> list[Line]:
    lines = list(map(warning_line, layout.left_out_lines(gathered.left_out._asdict())))
    if layout.JUNIT_FILE not in gathered.files:
        lines.append(
            warning_line("the run left no whole JUnit report, so the bundle is incomplete")
        )
        if other := gathered.instead:
            export = evidence("export", other.short_id)
            lines.append(
                hint_line(Hint(export, f"{record_text.label(other)} has one on this tree"))
            )
        elif not receipt.spec.junit:
            lines.append(
                hint_line(Hint(advice="declare one with `junit` in the policy, or with --junit"))
            )
    if commit := gathered.unpushed:
        lines.append(
            warning_line(f"the patch starts from {commit[:7]}, which no remote is known to have")
        )
        lines.append(hint_line(Hint(advice="push that commit before this machine goes")))
    return lines


def inspection_lines(found: Inspection) -> list[Line]:
    """The state and what it records. Its causes are `cause_lines`."""
    facts = []
    if receipt := found.receipt:
        cells = "   ".join(filter(None, record_text.receipt_columns(receipt)))
        facts.append(f"{record_text.describe_record(receipt)}   {cells}")
    elif found.tests:
        facts.append(
            f"{pluralize(found.tests.tests, 'test')}, {pluralize(found.tests.failures, 'failure')}"
        )
    elif found.kind == InspectedKind.RECEIPT and not found.problems:
        command = truncate(join(found.fields["command"]), 80)
        facts.append(f"{command}   exit {found.fields['exit_code']}   {found.fields['host_class']}")
    if found.verified and not found.problems:
        tree = ", and the patch gives the tested tree" if "tree" in found.verified else ""
        facts.append(f"hashes recomputed: {len(found.verified)}{tree}")
    details = (f"  {text}" for text in [*facts, *found.remarks][:SHOWN])
    return [HighlightedLine(f"{found.path}: {found.kind} ", found.state), *details]


def cause_lines(found: Inspection) -> list[Line]:
    causes = [*found.problems, *found.unproven, *(f"it lacks {what}" for what in found.missing)]
    return [HighlightedLine("", "error:", f" {found.path}: {cause}") for cause in causes[:SHOWN]]


def comparison_lines(reasons: list[str]) -> list[Line]:
    word = "not comparable" if reasons else "comparable"
    return [
        HighlightedLine("", word, " as model evaluations"),
        *(f"  {reason}" for reason in reasons),
    ]


def inspection_document(found: Inspection) -> dict[str, Any]:
    return {
        "path": str(found.path),
        "kind": found.kind,
        "state": found.state,
        "problems": [*found.problems, *found.unproven],
        "missing": found.missing,
        "remarks": found.remarks,
        "verified": found.verified,
        "fields": found.fields,
        "receipts": [
            documents.record_json(one) for one in found.records if isinstance(one, Receipt)
        ],
    }


def import_line(done: ImportResult) -> Line:
    added = pluralize(done.new_count, "new record")
    return (
        f"imported {done.receipt.short_id} ({record_text.describe_record(done.receipt)}); {added}"
    )


def import_advice(done: ImportResult, found: Inspection) -> list[Line]:
    if found.kind == InspectedKind.RECEIPT:
        show = [hint_line(Hint(evidence("show", done.filed_on[:12])))] if done.filed_on else []
        return [warning_line("a RECEIPT.json names no tree, so it admits no push"), *show]
    lines = list(map(warning_line, found.remarks[:SHOWN]))
    if done.can_replay:
        return [*lines, hint_line(Hint(evidence("replay", done.receipt.short_id)))]
    if not found.is_exact:
        return [*lines, warning_line("without its tree, the run cannot be replayed")]
    start = (done.receipt.commit or "")[:12]
    again = evidence("import", str(found.path))
    lines.append(warning_line(f"the run cannot be replayed yet: its commit {start} is not here"))
    return [*lines, hint_line(Hint(git("fetch", "--all").then(again)))]
