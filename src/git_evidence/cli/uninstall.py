"""The `uninstall` command."""

import click

from git_evidence.cli.install import print_install_result
from git_evidence.git.repository import Repository
from git_evidence.install import installer
from git_evidence.install.detection import InstallResult
from git_evidence.run.copies_text import freed_messages, freed_warnings
from git_evidence.run.standing_copies import free_standing_copies


@click.command(short_help="Take the hook out.")
@click.option(
    "--server", is_flag=True, expose_value=False, help="Allowed; a server's hook goes too."
)
def uninstall() -> None:
    """Undo what install did, and remove the standing copies. Receipts and the policy stay."""
    with Repository() as repo:
        print_install_result(installer.uninstall(repo))
        freed = free_standing_copies(repo)
        print_install_result(InstallResult(freed_messages(freed), freed_warnings(freed)))
