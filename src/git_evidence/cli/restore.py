"""The `restore` command."""

import sys

import click

from git_evidence.cli.options import StrictCommand, json_option
from git_evidence.git.read_only_repository import open_repository
from git_evidence.model.hints import Hint
from git_evidence.run import restoring
from git_evidence.store.lookup import find_receipt
from git_evidence.system.terminal import HighlightedLine, hint_line, print_json, print_lines


@click.command(cls=StrictCommand, short_help="Write a receipt's stored outputs back.")
@click.argument("receipt_id", metavar="ID")
@click.option(
    "--to",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="The folder to write them below. Default: the worktree's root.",
)
@click.option("--force", is_flag=True, help="Overwrite files that differ.")
@json_option
def restore(receipt_id: str, to: str | None, force: bool, as_json: bool) -> int:
    """Write the outputs that the receipt ID stored, each checked against its hash.

    Exits 1 if there are none, or if any is not restorable.
    """
    with open_repository() as repo:
        receipt = find_receipt(repo, receipt_id)
        result = restoring.restore(repo, receipt, to, force)
    if as_json:
        print_json({"receipt": receipt.id, **result._asdict()})
    else:
        print_lines((f"restored {path}" for path in result.written), sys.stdout)
        print_lines((f"{path} is there already" for path in result.unchanged), sys.stdout)
    print_lines(
        HighlightedLine("", "not restorable:", f" {path} {why}")
        for path, why in result.not_restorable.items()
    )
    if not receipt.outputs:
        hint = Hint(advice="declare them with `outputs` or --output")
        print_lines([f"{receipt.short_id} has no outputs", hint_line(hint)])
    return 0 if receipt.outputs and not result.not_restorable else 1
