import os
import sys
from pathlib import Path
from typing import Any

import click

from git_evidence.bundles import bundle_text, exporting, receipt_json
from git_evidence.bundles.inspection import inspect_receipt
from git_evidence.bundles.layout import json_bytes as encoded
from git_evidence.bundles.packing import pack_bundle
from git_evidence.cli.options import complete_revision, json_option
from git_evidence.explain.record_text import gist
from git_evidence.git.read_only_repository import open_repository
from git_evidence.system.terminal import print_json, print_lines, warning_line

STATEMENT = "statement.intoto.json"


@click.command(short_help="Write a run as a bundle, a RECEIPT.json or an in-toto statement.")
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
    more: dict[str, Any] = {}
    with open_repository() as repo:
        chosen = exporting.choose_run(repo, what)
        receipt = chosen.receipt
        if form == "bundle":
            gathered = pack_bundle(repo, receipt)
            exporting.write_folder(
                folder := Path(path or exporting.default_bundle_folder(repo)), gathered.files
            )
            print_lines(bundle_text.export_lines(receipt, gathered))
            written: str | None = path or os.path.relpath(folder)
            more["left_out"] = gathered.left_out._asdict()
        elif form == "receipt":
            fields = receipt_json.from_receipt(receipt)
            written = _write(fields, path or ".", receipt_json.FILE)
            found = inspect_receipt(Path(written)) if written and os.path.isfile(written) else None
            causes = found.problems if found else receipt_json.format_problems(fields)
            print_lines(
                map(
                    warning_line,
                    receipt_json.export_warnings(receipt, [*causes, *receipt_json.failure_reasons(fields)]),
                )
            )
        else:
            written = _write(exporting.in_toto_statement(repo, chosen), path or "-", STATEMENT)
    if written and as_json:
        print_json({"path": written, "format": form, "receipt": receipt.id, **more})
    elif written:
        print_lines([f"exported {receipt.short_id} ({gist(receipt)})"])
        print_lines([written], sys.stdout)


def _write(document: object, path: str, usual_name: str) -> str | None:
    if path == "-":
        click.echo(encoded(document), nl=False)
        return None
    file = Path(path)
    if file.is_dir() or path.endswith("/"):
        (file := file / usual_name).unlink(missing_ok=True)  # it may be a link to anywhere
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(encoded(document))
    return str(file)
