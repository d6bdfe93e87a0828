import sys

import click

from git_evidence.git.repository import Repository
from git_evidence.operations.cat import artifact_of, find_record
from git_evidence.render.log import for_terminal
from git_evidence.render.terminal import say, warning


@click.command(short_help="Print a receipt's log or output.")
@click.argument("receipt_id", metavar="ID")
@click.argument("name", metavar="[stdout|stderr|PATH]", default="stdout")
def cat(receipt_id: str, name: str) -> None:
    """Print what the receipt ID stored: its standard output, its standard error, or a file.

    A pipe or a file gets the stored bytes. On a terminal, control characters are written out.
    """
    with Repository() as repo:
        data, differences = artifact_of(repo, find_record(repo, receipt_id), name)
    click.echo(for_terminal(data) if sys.stdout.isatty() else data, nl=False)
    if differences:
        say([warning(f"{name} was {differences} before it was stored")])
