from collections.abc import Sequence
from contextlib import closing
from shlex import quote
from typing import Any

import click

from git_evidence.cli.options import (
    WithCommand,
    complete_check,
    complete_revision,
    host_class_option,
    host_option,
    json_option,
    model_options,
    provenance_fields,
    timeout_option,
)
from git_evidence.cli.recording import recording
from git_evidence.git.repository import Repository
from git_evidence.git.settings import unknown_settings
from git_evidence.install.detection import hook_is_displaced
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import POLICY_FILE
from git_evidence.run import run_text
from git_evidence.run.job import RunOptions, run_options_for
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.planning import RunRequest, ad_hoc_check
from git_evidence.run.reporter import RunSummary
from git_evidence.run.run_text import run_document
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import (
    describe_error,
    hint_line,
    print_json,
    print_lines,
    warning_line,
)

MAX_JOBS = 256


@click.command(cls=WithCommand, short_help="Run checks or a command, and record the receipts.")
@click.argument("names", nargs=-1, metavar="[CHECK...] [-- CMD...]", shell_complete=complete_check)
@click.option(
    "--output", "outputs", multiple=True, metavar="PATH", help="A file that CMD must write."
)
@click.option("--junit", multiple=True, metavar="PATH", help="A JUnit report that CMD must write.")
@click.option(
    "--commit",
    "rev",
    metavar="REV",
    shell_complete=complete_revision,
    help="Run on a clean copy of this commit.",
)
@click.option(
    "--range", "span", metavar="A..B", help="Run on a clean copy of each of these commits."
)
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="N",
    help="Run so many commits and checks side by side.",
)
@timeout_option
@host_option
@host_class_option
@model_options
@click.option("--force", is_flag=True, help="Run a check that already passes on this tree.")
@json_option
def run(
    names: tuple[str, ...],
    command: list[str] | None,
    outputs: tuple[str, ...],
    junit: tuple[str, ...],
    rev: str | None,
    span: str | None,
    jobs: int,
    timeout: float | None,
    host: str | None,
    host_class: str | None,
    model_channel: str,
    force: bool,
    as_json: bool,
    **of_the_model: Any,
) -> int:
    """Run the policy's checks (by default all required ones) or CMD, and record a receipt.

    The receipt names the tree that is on disk, so it counts for any commit of exactly that tree.
    """
    _check_usage(names, command, bool(outputs or junit), rev, span)
    with recording() as repo:
        print_lines(map(warning_line, unknown_settings(repo)))
        options = run_options_for(repo, host, host_class)._replace(
            model_channel=model_channel, fields=provenance_fields(of_the_model)
        )
        ad_hoc = ad_hoc_check(repo, command, junit, outputs) if command else None
        request = RunRequest(names, ad_hoc, timeout, force or bool(options.fields), jobs)
        with closing(LiveReporter(as_json, jobs, of_range=span is not None)) as live:
            outcome = _run(repo, request, options, live, rev, span)
        resumes = not (request.force or host)
        print_lines(
            run_text.closing_lines(outcome)
            if span is None
            else run_text.range_lines(outcome, resumes)
        )
        if span is None and any(step.job.check.ratchet for step in outcome.results):
            from git_evidence.explain.status import judge_target

            print_lines(run_text.ratchet_lines(judge_target(repo, outcome.results[-1].job.target)))
        _warn_if_ungated(repo)
    if as_json:
        print_json(run_document(outcome))
    return _exit_code(outcome, passes_it_on=bool(command) and span is None)


def _warn_if_ungated(repo: Repository) -> None:
    """The exit code is the checks' alone, whatever this meets."""
    try:
        if repo.runs_no_hooks:
            ungated = "core.hooksPath is empty here, so a push from this shell skips the gate"
            print_lines(
                [
                    warning_line(ungated),
                    hint_line("git evidence verify && git push && git evidence sync"),
                ]
            )
        elif repo.has_worktree and hook_is_displaced(repo):
            print_lines(
                [
                    warning_line("the hook is no longer in place here"),
                    hint_line("git evidence install"),
                ]
            )
    except Exception as error:
        unsure = f"cannot tell whether the hook is in place: {describe_error(error)[0]}"
        print_lines([warning_line(unsure), hint_line("git evidence doctor")])


def _run(
    repo: Repository,
    request: RunRequest,
    options: RunOptions,
    live: LiveReporter,
    rev: str | None,
    span: str | None,
) -> RunSummary:
    if rev is None and span is None:
        from git_evidence.run.worktree_runs import WorktreeRuns

        with WorktreeRuns(repo, request, options, live) as in_the_worktree:
            return in_the_worktree.run()
    from git_evidence.git.revisions import resolve_commits, range_ends
    from git_evidence.run.commit_runs import CommitRuns

    runs = CommitRuns(repo, request, options, live)
    if rev is None:
        return runs.run_range(resolve_commits(repo, span or "", "run --commit", "run --range"))
    if len(range_ends(repo, rev)) > 1:
        raise EvidenceError("--commit takes one commit", f"git evidence run --range {quote(rev)}")
    return runs.run_commit(repo.commit(rev))


def _check_usage(
    names: Sequence[str],
    command: list[str] | None,
    has_products: bool,
    rev: str | None,
    span: str | None,
) -> None:
    if command is not None and names:
        raise click.UsageError("give the names of checks, or a command after --, not both")
    if rev is not None and span is not None:
        raise click.UsageError("give --commit or --range, not both")
    if span is not None and ".." not in span:
        raise click.UsageError("--range takes A..B, such as origin/main..HEAD")
    if has_products and not command:
        raise EvidenceError(
            "--output and --junit go with a command after --",
            f"for a named check, set outputs or junit in {POLICY_FILE}",
        )


def _exit_code(outcome: RunSummary, passes_it_on: bool) -> int:
    if stopped_by := stop_signal():
        return 128 + stopped_by
    receipts = [step.receipt for step in outcome.results]
    if passes_it_on and receipts and (own := receipts[-1].number("exit_code")):
        return int(own)
    if any(receipt.result in ("fail", "void") for receipt in receipts):
        return 1
    return 0 if outcome.passed else 2
