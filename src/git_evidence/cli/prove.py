"""The `prove` command."""

import sys
from contextlib import closing

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    StrictCommand,
    base_option,
    complete_check,
    json_option,
    timeout_option,
)
from git_evidence.gate.worktree import worktree_target
from git_evidence.patches import proof_text, proving
from git_evidence.patches.experiment import Experiments
from git_evidence.run.live_output import LiveReporter
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_json, print_lines


@click.command(cls=StrictCommand, short_help="Show that the changed tests fail without the change.")
@click.argument("name", metavar="[CHECK]", required=False, shell_complete=complete_check)
@base_option("The code before the change.", required=True)
@click.option(
    "--tests", multiple=True, metavar="PATHSPEC", help="The test files. Default: the usual names."
)
@timeout_option
@json_option
def prove(
    name: str | None, base: str, tests: tuple[str, ...], timeout: float | None, as_json: bool
) -> int:
    """Run CHECK with the changed test files on the base's code, and then on the present tree.

    Exits 0 if tests went from failing to passing, and 1 if they prove nothing.
    """
    with open_for_recording() as repo, closing(LiveReporter(keep_stdout_free=True)) as live:
        worktree = worktree_target(repo)
        check = proving.check_to_prove(worktree.policy, name)
        proof = proving.prove(Experiments(repo, worktree, timeout, live), check, base, tests)
    if stopped_by := stop_signal():
        return 128 + stopped_by
    if as_json:
        print_json(proof_text.document(proof))
    else:
        print_lines(proof_text.lines(proof), sys.stdout)
    print_lines(proof_text.advice(proof))
    return 0 if proof.proven else 1 if proof.is_decided else 2
