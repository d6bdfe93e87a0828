"""The `init` command."""

import sys

import click

from git_evidence.cli.install import print_install_result
from git_evidence.git.repository import Repository
from git_evidence.install import installer
from git_evidence.install.first_policy import write_policy
from git_evidence.model.hints import Hint, run_command
from git_evidence.model.phrases import format_command
from git_evidence.model.policy import POLICY_FILE
from git_evidence.system.terminal import hint_line, print_lines


@click.command(short_help="Write a policy for this project, and install the hook.")
def init() -> None:
    """Write .evidence.toml for the test runners found here, and install the hook.

    It knows pytest, npm, cargo, go and make. A policy that is already there is kept.
    """
    with Repository() as repo:
        checks, written = write_policy(repo)
        lines = [f"{'wrote' if written else 'kept'} {POLICY_FILE}"]
        lines += [f"  {check.name}: {format_command(check.run)}" for check in checks]
        print_lines(lines, sys.stdout)
        print_install_result(installer.install(repo))
    if not checks:
        hint = Hint(advice=f"no test runner was found; name a check in {POLICY_FILE}")
        print_lines([hint_line(hint)])
    elif written:
        print_lines([hint_line(Hint(run_command(), f"commit {POLICY_FILE}, then"))])
