"""The `init` command."""

import sys

import click

from git_evidence.cli.install import print_install_result
from git_evidence.git.repository import Repository
from git_evidence.install import installer
from git_evidence.install.first_policy import write_policy
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.phrases import format_command, join_truncated
from git_evidence.model.policy import POLICY_FILE, Check
from git_evidence.system.terminal import hint_line, print_lines, warning_line


@click.command(short_help="Write a policy for this project, and install the hook.")
@click.option(
    "--in-place", is_flag=True, help="Have the checks run in the worktree, not in a clean copy."
)
def init(in_place: bool) -> None:
    """Write .evidence.toml for this project's build, tests and linters, and install the hook.

    It knows uv, Poetry, pip, npm, pnpm, Yarn, Bun, Turborepo, Nx, cargo, go, Maven, Gradle, CMake
    and make. A policy that is already there is kept.
    """
    with Repository() as repo:
        result = write_policy(repo, in_place)
        lines = [f"{'wrote' if result.written else 'kept'} {POLICY_FILE}"]
        lines += map(_summary, result.checks)
        print_lines(lines, sys.stdout)
        print_install_result(installer.install(repo))
    print_lines(map(warning_line, result.questions))
    if not result.has_tests:
        hint = Hint(advice=f"no test runner was found; name a check in {POLICY_FILE}")
        print_lines([hint_line(hint)])
    elif result.written:
        print_lines([hint_line(Hint(evidence("push"), f"commit {POLICY_FILE}, then"))])


def _summary(check: Check) -> str:
    folders = f", in each of {join_truncated(check.each)}" if check.each else ""
    return f"  {check.name}{folders}: {format_command(check.run)}"
