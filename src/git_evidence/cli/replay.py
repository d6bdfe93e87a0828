"""The `replay` command."""

import sys

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    StrictCommand,
    confirm,
    host_class_option,
    json_option,
    timeout_option,
)
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.run import replay_text
from git_evidence.run.comparison import compare, exit_codes_agree
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import run_options_for
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.replay_text import replay_document
from git_evidence.run.replaying import plan_replay
from git_evidence.store.lookup import find_receipt
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_json, print_lines


@click.command(cls=StrictCommand, short_help="Run a receipt again in a clean copy, and compare.")
@click.argument("receipt_id", metavar="ID")
@click.option("--host", metavar="ALIAS", help="Run on this host, over your own ssh.")
@host_class_option
@timeout_option
@click.option("--yes", is_flag=True, help="Run a command that your own policy does not define.")
@json_option
def replay(
    receipt_id: str,
    host: str | None,
    host_class: str | None,
    timeout: float | None,
    yes: bool,
    as_json: bool,
) -> int:
    """Rebuild the tree of the receipt ID, run its check again, and record and compare the result.

    Exits 0 if the exit codes agree, and 1 if they do not.
    """
    with open_for_recording() as repo:
        original = find_receipt(repo, receipt_id)
        options = run_options_for(repo, host, host_class)
        job, needs_consent = plan_replay(repo, original, timeout)
        if needs_consent:
            print_lines(replay_text.command_lines(original, job))
            retry = evidence("replay", original.short_id, "--yes")
            hint = Hint(retry, "if you trust it, add --yes")
            if not (yes or confirm("run it?", "nothing was run", hint)):
                print_lines(["nothing was run"])
                return 1
        options = options._replace(replays=original.id)
        outcome = run_in_copies(repo, [job], 1, options, LiveReporter(as_json), fail_fast=True)
    for _, error in outcome.not_run:
        raise error
    if stopped_by := stop_signal():
        return 128 + stopped_by
    repeat = outcome.results[-1].receipt
    if outcome.not_started:
        message = f"{original.short_id} was not replayed: {outcome.not_started[-1].why}"
        raise EvidenceError(message, Hint(evidence("cat", repeat.short_id), "what that printed"))
    aspects, same = compare(original, repeat), exit_codes_agree(original, repeat)
    if as_json:
        print_json(replay_document(original, repeat, aspects, same))
    else:
        print_lines(replay_text.comparison_lines(original, repeat, aspects, same), sys.stdout)
    return {True: 0, False: 1, None: 2}[same]
