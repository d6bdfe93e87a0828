"""The `try` command."""

import sys
from contextlib import closing

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    FILE_OR_STDIN,
    StrictCommand,
    complete_check,
    confirm,
    json_option,
    timeout_option,
)
from git_evidence.gate.worktree import worktree_target
from git_evidence.ledger.model_input import paths_in_worktree, read_model_input
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.patches import freezing, trial_text
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.trials import TrialRunner, unrecorded_frozen_set
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.replay_text import check_lines
from git_evidence.runner.ssh import check_alias
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_json, print_lines


@click.command(
    "try", cls=StrictCommand, short_help="Try a patch in a clean copy of the frozen files."
)
@click.argument("patch", type=FILE_OR_STDIN, metavar="PATCH|-")
@click.option(
    "--frozen", "frozen_name", metavar="ID|FILE", help="Default: the newest freeze made here."
)
@click.option(
    "--check",
    metavar="NAME",
    shell_complete=complete_check,
    help="Need no freeze: run this check on the worktree as it is, with the patch.",
)
@click.option("--host", "hosts", multiple=True, metavar="ALIAS", help="Repeat it on this host.")
@click.option("--apply", is_flag=True, help="Write a candidate to the worktree.")
@click.option("--yes", is_flag=True, help="Run the command of a freeze that was made elsewhere.")
@timeout_option
@json_option
def try_(
    patch: str,
    frozen_name: str | None,
    check: str | None,
    hosts: tuple[str, ...],
    apply: bool,
    yes: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Apply PATCH, as a model wrote it, to a copy of the frozen files, and run the frozen command.

    Exits 0 for a candidate and 1 for a refusal, and records the trial either way.
    """
    if frozen_name is not None and check is not None:
        raise click.UsageError("give --frozen or --check, not both")
    for host in hosts:
        check_alias(host)
    data = read_model_input(patch, "patch")
    with open_for_recording() as repo, closing(LiveReporter(keep_stdout_free=True)) as live:
        input_files = [*paths_in_worktree(repo, patch), *paths_in_worktree(repo, frozen_name)]
        worktree = worktree_target(repo, without=input_files)
        if check is not None:
            frozen = unrecorded_frozen_set(repo, worktree, worktree.policy.check_named(check))
        else:
            frozen, needs_consent = freezing.find_frozen(repo, frozen_name, worktree.policy)
            if needs_consent:
                print_lines(check_lines(frozen_name or "", frozen.check))
                hint = Hint(advice="if you trust it, add --yes")
                if not (yes or confirm("run it?", "nothing was run", hint)):
                    raise EvidenceError("nothing was run")
        experiments = Experiments(repo, worktree, timeout, live)
        trial = TrialRunner(experiments, frozen, data).run(hosts, apply)
    if as_json:
        print_json(trial_text.document(trial))
    else:
        print_lines([trial_text.result_line(trial)], sys.stdout)
    print_lines(trial_text.advice(trial, None if apply or patch == "-" else sys.argv[1:]))
    if stopped_by := stop_signal():
        return 128 + stopped_by
    return 1 if trial.refusal or trial.not_applied else 0
