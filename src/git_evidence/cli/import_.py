"""The `import` command."""

import sys

import click

from git_evidence.bundles import bundle_text
from git_evidence.bundles.bundle_checks import inspect_path
from git_evidence.bundles.importing import import_bundle, import_ledger_entry, import_receipt
from git_evidence.bundles.inspection import InspectedKind
from git_evidence.bundles.script_bundle import import_script_bundle
from git_evidence.cli.options import json_option
from git_evidence.explain import documents
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.records import Receipt
from git_evidence.system.terminal import print_json, print_lines


@click.command("import", short_help="Add a bundle, a RECEIPT.json or a ledger entry.")
@click.argument("path", type=click.Path())
@json_option
def import_(path: str, as_json: bool) -> int:
    """Add the records, the artifacts and the tree of the bundle at PATH, ready for `replay`.

    What another script wrote is added too, but admits no push: a RECEIPT.json, a ledger entry or a
    bundle. Exits 1 if PATH is altered or malformed.
    """
    with Repository() as repo:
        inspection = inspect_path(repo, path)
        if inspection.kind == InspectedKind.FROZEN:
            raise EvidenceError(
                f"{path} is a frozen set, which needs no import",
                Hint(evidence("try", "PATCH", "--frozen", path)),
            )
        has_no_run = inspection.missing and not (inspection.files and inspection.fields)
        if inspection.problems or inspection.absent_files or has_no_run:
            print_lines([*bundle_text.cause_lines(inspection), "nothing was imported"])
            return 1
        if inspection.receipt:
            imported = import_bundle(repo, inspection, inspection.receipt)
        elif inspection.kind == InspectedKind.BUNDLE:
            imported = import_script_bundle(repo, inspection)
        elif inspection.kind == InspectedKind.LEDGER_ENTRY:
            imported = import_ledger_entry(repo, inspection)
        else:
            imported = import_receipt(repo, inspection)
    if as_json:
        receipts = [documents.record_json(r) for r in imported.records if isinstance(r, Receipt)]
        document = {
            "receipt": imported.receipt.id,
            "new": imported.new_count,
            "can_replay": imported.can_replay,
            "receipts": receipts,
        }
        print_json(document)
    else:
        print_lines([bundle_text.import_line(imported)], sys.stdout)
    print_lines(bundle_text.import_advice(imported, inspection))
    return 0
