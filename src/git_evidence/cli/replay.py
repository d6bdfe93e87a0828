"""The `replay` command."""

import sys

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    CommandAfterDashes,
    confirm,
    host_class_option,
    json_option,
    timeout_option,
)
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint, evidence
from git_evidence.model.record_parts import ImportSource, Result
from git_evidence.model.records import Receipt
from git_evidence.run import replay_text
from git_evidence.run.comparison import compare, runs_agree
from git_evidence.run.copies import run_in_copies
from git_evidence.run.job import Job, run_options_for
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.planning import RunRequest, ad_hoc_check
from git_evidence.run.replay_text import replay_document
from git_evidence.run.replaying import jobs_for_bundle, plan_replay
from git_evidence.store.lookup import find_receipt
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import print_json, print_lines


@click.command(
    cls=CommandAfterDashes, short_help="Run a receipt again in a clean copy, and compare."
)
@click.argument("receipt_id", metavar="ID [-- CMD...]")
@click.option("--host", metavar="ALIAS", help="Run on this host, over your own ssh.")
@host_class_option
@timeout_option
@click.option("--yes", is_flag=True, help="Run a command that your own policy does not define.")
@json_option
def replay(
    receipt_id: str,
    command: list[str] | None,
    host: str | None,
    host_class: str | None,
    timeout: float | None,
    yes: bool,
    as_json: bool,
) -> int:
    """Rebuild the tree of the receipt ID, run its check again, and record and compare the result.

    Exits 0 if the exit codes agree, and 1 if they do not. Another script's bundle names no command,
    so your own required checks run on its tree, or CMD does, and the results are compared.
    """
    with open_for_recording() as repo:
        original = find_receipt(repo, receipt_id)
        options = run_options_for(repo, host, host_class)
        if original.imported_from == ImportSource.BUNDLE:
            ad_hoc = ad_hoc_check(repo, command, (), ()) if command else None
            jobs = jobs_for_bundle(repo, original, RunRequest(ad_hoc=ad_hoc, timeout=timeout))
        elif command:
            raise click.UsageError("a command after -- goes only with another script's bundle")
        else:
            job, needs_consent = plan_replay(repo, original, timeout)
            if needs_consent and not _has_consent(original, job, yes):
                print_lines(["nothing was run"])
                return 1
            jobs = [job]
        options = options._replace(replays=original.id, provenance=None)
        outcome = run_in_copies(repo, jobs, 1, options, LiveReporter(as_json), len(jobs) == 1)
    for _, error in outcome.not_run:
        raise error
    if stopped_by := stop_signal():
        return 128 + stopped_by
    if outcome.not_started:
        failed = _deciding([result.receipt for result in outcome.results])
        message = f"{original.short_id} was not replayed: {outcome.not_started[-1].why}"
        raise EvidenceError(message, Hint(evidence("cat", failed.short_id), "what that printed"))
    repeats = [result.receipt for result in outcome.results if not result.job.is_implied]
    repeat = _deciding([receipt for receipt in repeats if receipt.spec.junit] or repeats)
    aspects, same = compare(original, repeat), runs_agree(original, repeat)
    if as_json:
        print_json(replay_document(original, repeat, aspects, same))
    else:
        print_lines(replay_text.comparison_lines(original, repeat, aspects, same), sys.stdout)
    return {True: 0, False: 1, None: 2}[same]


def _has_consent(original: Receipt, job: Job, yes: bool) -> bool:
    print_lines(replay_text.command_lines(original, job))
    hint = Hint(evidence("replay", original.short_id, "--yes"), "if you trust it, add --yes")
    return yes or confirm("run it?", "nothing was run", hint)


def _deciding(receipts: list[Receipt]) -> Receipt:
    """Return the first of the receipts that is no pass, or else the first."""
    return min(receipts, key=lambda receipt: receipt.result == Result.PASS)
