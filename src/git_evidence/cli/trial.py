import os
import sys
from contextlib import closing
from pathlib import Path

import click

from git_evidence.bundles import layout
from git_evidence.cli.options import (
    GIVEN,
    WithCommand,
    agrees,
    complete_check,
    json_option,
    timeout_option,
)
from git_evidence.cli.recording import recording
from git_evidence.gate.worktree import worktree_target
from git_evidence.ledger.model_input import paths_in_worktree, read_model_input
from git_evidence.model.errors import EvidenceError
from git_evidence.patches import freezing, trial_text
from git_evidence.patches.experiment import Experiments
from git_evidence.patches.frozen_set import document_of
from git_evidence.patches.trials import TrialRunner, frozen_now
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.planning import ad_hoc_check
from git_evidence.run.replay_text import check_lines
from git_evidence.runner.ssh import check_alias
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_json, print_lines


@click.command(
    cls=WithCommand,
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
    with recording() as repo, closing(LiveReporter(keep_stdout_free=True)) as live:
        now = worktree_target(repo, without=(own := paths_in_worktree(repo, out)))
        chosen = ad_hoc_check(repo, command, (), ()) if command else now.policy.one(check or "")
        frozen = freezing.select(repo, now, chosen, files, new)
        if frozen.files.keys() & own:
            raise EvidenceError(f"{out} is one of the files to freeze", "give -o another name")
        frozen = freezing.freeze(Experiments(repo, now, timeout, live), frozen)
    if out:
        Path(out).write_bytes(layout.json_bytes(document_of(frozen)))
    print_lines(trial_text.frozen_lines(frozen))
    if as_json:
        print_json(document_of(frozen))
    else:
        print_lines([frozen.tree_sha256], sys.stdout)


@click.command("try", short_help="Try a patch in a clean copy of the frozen files.")
@click.argument("patch", type=GIVEN, metavar="PATCH|-")
@click.option("--frozen", "given", metavar="ID|FILE", help="Default: the newest freeze made here.")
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
    given: str | None,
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
    if given is not None and check is not None:
        raise click.UsageError("give --frozen or --check, not both")
    for host in hosts:
        check_alias(host)
    data = read_model_input(patch, "patch")
    with recording() as repo, closing(LiveReporter(keep_stdout_free=True)) as live:
        now = worktree_target(
            repo, without=[*paths_in_worktree(repo, patch), *paths_in_worktree(repo, given)]
        )
        if check is not None:
            frozen = frozen_now(repo, now, now.policy.one(check))
        else:
            frozen, needs_consent = freezing.find_frozen(repo, given, now.policy)
            if needs_consent:
                print_lines(check_lines(given or "", frozen.check))
                if not (yes or agrees("run it?", "nothing was run", "if you trust it, add --yes")):
                    raise EvidenceError("nothing was run")
        tried = TrialRunner(Experiments(repo, now, timeout, live), frozen, data).run(hosts, apply)
    if as_json:
        print_json(trial_text.document(tried))
    else:
        print_lines([trial_text.result_line(tried)], sys.stdout)
    print_lines(trial_text.advice(tried, None if apply or patch == "-" else sys.argv[1:]))
    if stopped_by := stop_signal():
        return 128 + stopped_by
    return 1 if tried.refusal or tried.not_applied else 0
