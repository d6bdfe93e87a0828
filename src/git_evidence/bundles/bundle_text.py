"""The text and the JSON that `export`, `inspect` and `import` print."""

import shlex
from typing import Any

from git_evidence.bundles import layout, ledger_entry
from git_evidence.bundles.importing import ImportResult
from git_evidence.bundles.inspection import InspectedKind, Inspection
from git_evidence.bundles.packing import PackedBundle
from git_evidence.explain import documents, record_text
from git_evidence.model.hints import Hint, abbreviated, evidence, git
from git_evidence.model.phrases import pluralize, truncate
from git_evidence.model.record_parts import ImportSource
from git_evidence.model.records import Receipt
from git_evidence.system.terminal import HighlightedLine, Line, hint_line, warning_line

MAX_LINES = 20  # of details, causes or remarks


def export_lines(receipt: Receipt, bundle: PackedBundle) -> list[Line]:
    """Return the warnings and hints about what an exported bundle lacks."""
    lines = list(map(warning_line, layout.left_out_lines(bundle.left_out._asdict())))
    if layout.JUNIT_FILE not in bundle.files:
        lines.append(
            warning_line("the run left no whole JUnit report, so the bundle is incomplete")
        )
        if other := bundle.run_with_report:
            advice = f"{record_text.label(other)} has one on this tree"
            lines.append(hint_line(Hint(evidence("export", other.short_id), advice)))
        elif not receipt.spec.junit:
            advice = "declare one with `junit` in the policy, or with --junit"
            lines.append(hint_line(Hint(advice=advice)))
    if commit := bundle.unpushed_commit:
        lines.append(
            warning_line(f"the patch starts from {commit[:7]}, which no remote is known to have")
        )
        lines.append(hint_line(Hint(advice="push that commit before this machine goes")))
    return lines


def inspection_lines(inspection: Inspection) -> list[Line]:
    """Return the inspection's state, and a summary of the run. `cause_lines` explains the state."""
    facts = []
    if receipt := inspection.receipt:
        cells = "   ".join(filter(None, record_text.receipt_columns(receipt)))
        facts.append(f"{record_text.describe_record(receipt)}   {cells}")
    elif counts := inspection.tests:
        facts.append(f"{pluralize(counts.tests, 'test')}, {pluralize(counts.failures, 'failure')}")
    elif inspection.kind == InspectedKind.RECEIPT and not inspection.problems:
        fields = inspection.fields
        command = truncate(shlex.join(fields["command"]), 80)
        facts.append(f"{command}   exit {fields['exit_code']}   {fields['host_class']}")
    elif inspection.kind == InspectedKind.LEDGER_ENTRY and not (
        inspection.problems or inspection.missing
    ):
        facts.append(ledger_entry.summary(inspection.fields))
    if inspection.verified and not inspection.problems:
        tree = ", and the patch gives the tested tree" if "tree" in inspection.verified else ""
        facts.append(f"hashes recomputed: {len(inspection.verified)}{tree}")
    details = (f"  {text}" for text in [*facts, *inspection.remarks][:MAX_LINES])
    return [HighlightedLine(f"{inspection.path}: {inspection.kind} ", inspection.state), *details]


def cause_lines(inspection: Inspection) -> list[Line]:
    """Return an `error:` line for each reason why the path is rejected or incomplete."""
    missing = (f"it lacks {what}" for what in inspection.missing)
    causes = [*inspection.problems, *inspection.unproven, *missing][:MAX_LINES]
    return [HighlightedLine("", "error:", f" {inspection.path}: {cause}") for cause in causes]


def comparison_lines(reasons: list[str]) -> list[Line]:
    """Return whether two bundles are comparable, given the reasons why they are not."""
    outcome = "not comparable" if reasons else "comparable"
    return [
        HighlightedLine("", outcome, " as model evaluations"),
        *(f"  {reason}" for reason in reasons),
    ]


def inspection_document(inspection: Inspection) -> dict[str, Any]:
    """Return the document that `inspect --json` prints."""
    receipts = (record for record in inspection.records if isinstance(record, Receipt))
    return {
        "path": str(inspection.path),
        "kind": inspection.kind,
        "state": inspection.state,
        "problems": [*inspection.problems, *inspection.unproven],
        "missing": inspection.missing,
        "remarks": inspection.remarks,
        "verified": inspection.verified,
        "fields": inspection.fields,
        "receipts": [documents.record_json(receipt) for receipt in receipts],
    }


def import_line(result: ImportResult) -> Line:
    added = pluralize(result.new_count, "new record")
    description = record_text.describe_record(result.receipt)
    if result.receipt.imported_from == ImportSource.BUNDLE:
        counts = record_text.format_test_counts(result.receipt) or "no report"
        description = f"{ImportSource.BUNDLE}: {counts}"
    return f"imported {result.receipt.short_id} ({description}); {added}"


def import_advice(result: ImportResult, inspection: Inspection) -> list[Line]:
    """Return the warnings and hints that say what can be done with an imported run."""
    source = result.receipt.imported_from
    if source == ImportSource.BUNDLE:
        gaps = [*(f"it lacks {what}" for what in inspection.missing), *result.warnings]
        hint = Hint(
            evidence("replay", result.receipt.short_id),
            "it admits no push until you run your own checks on its tree",
        )
        return [*map(warning_line, gaps), hint_line(hint)]
    if source:
        lines = [warning_line(f"{source} names no tree, so it admits no push")]
        if result.filed_on:
            lines.append(hint_line(Hint(evidence("show", abbreviated(result.filed_on)))))
        return lines
    lines = list(map(warning_line, inspection.remarks[:MAX_LINES]))
    if result.can_replay:
        return [*lines, hint_line(Hint(evidence("replay", result.receipt.short_id)))]
    if not inspection.is_exact:
        return [*lines, warning_line("without its tree, the run cannot be replayed")]
    commit = abbreviated(result.receipt.commit or "")
    import_again = evidence("import", str(inspection.path))
    lines.append(warning_line(f"the run cannot be replayed yet: its commit {commit} is not here"))
    return [*lines, hint_line(Hint(git("fetch", "--all").then(import_again)))]
