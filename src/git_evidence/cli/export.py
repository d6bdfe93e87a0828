"""The `export` command."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from git_evidence.bundles import bundle_text, exporting, receipt_json
from git_evidence.bundles.inspection import inspect_file
from git_evidence.bundles.layout import json_bytes
from git_evidence.bundles.packing import pack_bundle
from git_evidence.cli.options import StrictCommand, complete_revision, json_option
from git_evidence.explain.record_text import describe_record
from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.records import Receipt
from git_evidence.system.terminal import print_json, print_lines, warning_line

STATEMENT_FILE = "statement.intoto.json"


@click.command(
    cls=StrictCommand, short_help="Write a run as a bundle, a RECEIPT.json or an in-toto statement."
)
@click.argument("what", metavar="[REV|ID]", required=False, shell_complete=complete_revision)
@click.option(
    "--format",
    "form",
    type=click.Choice(("receipt", "bundle", "in-toto"), case_sensitive=False),
    default="bundle",
    help="Default: bundle.",
)
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(),
    metavar="PATH",
    help="Where to write it; - is standard output. Default: artifacts/run-STAMP for a bundle,"
    " RECEIPT.json for a receipt, and standard output for a statement.",
)
@json_option
def export(what: str | None, form: str, path: str | None, as_json: bool) -> None:
    """Write out the receipt ID, the last run on the tree of REV, or this repository's last run."""
    if path == "" or (form == "bundle" and path == "-"):
        raise click.UsageError("-o takes the path of a file, or for a bundle of a folder")
    extra_fields: dict[str, Any] = {}
    with open_repository() as repo:
        selected = exporting.select_run(repo, what)
        receipt = selected.receipt
        if form == "bundle":
            bundle = pack_bundle(repo, receipt)
            folder = Path(path or exporting.default_bundle_folder(repo))
            exporting.write_folder(folder, bundle.files)
            print_lines(bundle_text.export_lines(receipt, bundle))
            written: str | None = path or os.path.relpath(folder)
            extra_fields["left_out"] = bundle.left_out._asdict()
        elif form == "receipt":
            written = _write_receipt(receipt, path or ".")
        else:
            statement = exporting.in_toto_statement(repo, selected)
            written = _write_json(statement, path or "-", STATEMENT_FILE)
        if written and form != "bundle":
            print_lines(exporting.keep_out_of_snapshots(repo, written, is_default=path is None))
    if written and as_json:
        print_json({"path": written, "format": form, "receipt": receipt.id, **extra_fields})
    elif written:
        print_lines([f"exported {receipt.short_id} ({describe_record(receipt)})"])
        print_lines([written], sys.stdout)


def _write_receipt(receipt: Receipt, path: str) -> str | None:
    """Write a RECEIPT.json, and warn of what `inspect` would reject in it."""
    fields = receipt_json.from_receipt(receipt)
    written = _write_json(fields, path, receipt_json.FILE_NAME)
    if written and os.path.isfile(written):
        problems = inspect_file(Path(written)).problems
    else:
        problems = receipt_json.format_problems(fields)
    causes = [*problems, *receipt_json.failure_reasons(fields)]
    print_lines(map(warning_line, receipt_json.export_warnings(receipt, causes)))
    return written


def _write_json(document: object, path: str, default_name: str) -> str | None:
    """Write to a file, into a folder, or for `-` to standard output. Return the file's path."""
    if path == "-":
        click.echo(json_bytes(document), nl=False)
        return None
    file = Path(path)
    if file.is_dir() or path.endswith("/"):
        (file := file / default_name).unlink(missing_ok=True)  # it may be a link to anywhere
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(json_bytes(document))
    return str(file)
