import sys

import click

from git_evidence.git.repository import Repository
from git_evidence.operations.install import setup
from git_evidence.render.terminal import say, warning


@click.command(short_help="Install the pre-push hook.")
def install() -> None:
    """Install the pre-push hook. Other hooks and hook managers keep working."""
    with Repository() as repo:
        install_and_say(repo)


@click.command(short_help="Take the pre-push hook out.")
def uninstall() -> None:
    """Undo what install did. Receipts and the policy stay."""
    with Repository() as repo:
        _say(setup.uninstall(repo))


def install_and_say(repo: Repository) -> None:
    _say(setup.install(repo))


def _say(report: setup.Report) -> None:
    say(report.done, sys.stdout)
    say(map(warning, report.warnings))
