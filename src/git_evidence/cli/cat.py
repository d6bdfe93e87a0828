"""The `cat` command."""

import sys

import click

from git_evidence.git.read_only_repository import open_repository
from git_evidence.store.lookup import find_record, read_named_artifact
from git_evidence.system.terminal import log_as_text, print_lines, warning_line


@click.command(short_help="Print a receipt's log or output.")
@click.argument("receipt_id", metavar="ID")
@click.argument("name", metavar="[stdout|stderr|setup|PATH]", required=False)
def cat(receipt_id: str, name: str | None) -> None:
    """Print what the receipt ID stored: its standard output, its standard error, or a file. Of
    other records: a reply, a frozen set, or a trial's log or `patch`.

    A pipe or a file gets the stored bytes. On a terminal, control characters are written out.
    """
    with open_repository() as repo:
        record = find_record(repo, receipt_id)
        if name is None:
            names = list(record.artifacts)
            name = names[0] if names and "stdout" not in names else "stdout"
        data, alterations = read_named_artifact(repo, record, name)
    click.echo(log_as_text(data) if sys.stdout.isatty() else data, nl=False)
    if alterations:
        print_lines([warning_line(f"{name} was {alterations} before it was stored")])
