"""The `uninstall` command."""

import click

from git_evidence.cli.install import print_install_result
from git_evidence.git.repository import Repository
from git_evidence.install import installer


@click.command(short_help="Take the hook out.")
@click.option(
    "--server", is_flag=True, expose_value=False, help="Allowed; a server's hook goes too."
)
def uninstall() -> None:
    """Undo what install did. Receipts and the policy stay."""
    with Repository() as repo:
        print_install_result(installer.uninstall(repo))
