import sys

import click

from git_evidence.git.repository import Repository
from git_evidence.install import installer, server_hook
from git_evidence.install.detection import InstallResult
from git_evidence.system.terminal import print_lines, warning_line


@click.command(short_help="Install the pre-push hook, or a server's hook.")
@click.option(
    "--server", "on_server", is_flag=True, help="Guard this bare repository against pushes."
)
def install(on_server: bool) -> None:
    """Install the pre-push hook. Other hooks and hook managers keep working."""
    with Repository() as repo:
        say_report(server_hook.install(repo) if on_server else installer.install(repo))


@click.command(short_help="Take the hook out.")
@click.option(
    "--server", is_flag=True, expose_value=False, help="Allowed; a server's hook goes too."
)
def uninstall() -> None:
    """Undo what install did. Receipts and the policy stay."""
    with Repository() as repo:
        say_report(installer.uninstall(repo))


def say_report(report: InstallResult) -> None:
    print_lines(report.done, sys.stdout)
    print_lines(map(warning_line, report.warnings))
