"""The `install` command."""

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
        print_install_result(server_hook.install(repo) if on_server else installer.install(repo))


def print_install_result(result: InstallResult) -> None:
    print_lines(result.messages, sys.stdout)
    print_lines(map(warning_line, result.warnings))
