"""The `freeze` command."""

import os
import sys
from contextlib import closing
from pathlib import Path

import click

from git_evidence.bundles import layout
from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import CommandAfterDashes, complete_check, json_option, timeout_option
from git_evidence.gate.worktree import worktree_target
from git_evidence.ledger.model_input import paths_in_worktree
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.patches import freezing, trial_text
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.frozen_set import document_of
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.planning import ad_hoc_check
from git_evidence.system.terminal import print_json, print_lines


@click.command(
    cls=CommandAfterDashes,
    options_metavar="[OPTIONS] (--check NAME | -- CMD...)",
    short_help="Freeze the files and the command that a patch is asked for.",
)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(),
    help="A file or folder to freeze. Default: the whole snapshot.",
)
@click.option("--new", multiple=True, type=click.Path(), help="A file that the patch may create.")
@click.option("--check", metavar="NAME", shell_complete=complete_check, help="The check to run.")
@click.option("-o", "out", type=click.Path(dir_okay=False), help="Also write the set to this file.")
@timeout_option
@json_option
def freeze(
    files: tuple[str, ...],
    new: tuple[str, ...],
    check: str | None,
    command: list[str] | None,
    out: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Record the files' hashes and the command, run it in a copy for its original exit code, and
    print the tree_sha256.
    """
    if (check is None) == (command is None):
        raise click.UsageError("give --check NAME, or a command after --")
    if out and not os.path.isdir(os.path.dirname(out) or "."):
        raise click.UsageError(f"the folder of {out} does not exist")
    with open_for_recording() as repo, closing(LiveReporter(keep_stdout_free=True)) as live:
        out_paths = paths_in_worktree(repo, out)
        worktree = worktree_target(repo, without=out_paths)
        if command:
            chosen = ad_hoc_check(repo, command, (), ())
        else:
            chosen = worktree.policy.check_named(check or "")
        frozen = freezing.select(repo, worktree, chosen, files, new)
        if frozen.files.keys() & out_paths:
            hint = Hint(advice="give -o another name")
            raise EvidenceError(f"{out} is one of the files to freeze", hint)
        frozen = freezing.freeze(Experiments(repo, worktree, timeout, live), frozen)
    if out:
        Path(out).write_bytes(layout.json_bytes(document_of(frozen)))
    print_lines(trial_text.frozen_lines(frozen))
    if as_json:
        print_json(document_of(frozen))
    else:
        print_lines([frozen.tree_sha256], sys.stdout)
