"""The `run` command."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache, partial, reduce
from typing import Any

import click

from git_evidence.cli.new_records import open_for_recording
from git_evidence.cli.options import (
    CommandAfterDashes,
    complete_check,
    complete_revision,
    host_class_option,
    json_option,
    model_options,
    model_provenance,
    timeout_option,
)
from git_evidence.explain.status import judge_target
from git_evidence.gate.inner_checkouts import ignored_folder_warning, refuse_inner_checkout
from git_evidence.gate.subjects import Target
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.git.revisions import range_ends, resolve_commits
from git_evidence.git.settings import GlobalSettings, unknown_settings
from git_evidence.git.tracked import tree_files
from git_evidence.install.detection import hook_is_displaced
from git_evidence.model.errors import EvidenceError, NoRepository
from git_evidence.model.hints import Hint, evidence, run_command
from git_evidence.model.pattern_mistakes import find_pattern_mistakes
from git_evidence.model.policy import POLICY_FILE, Check
from git_evidence.model.record_parts import ModelChannel, Result
from git_evidence.model.records import Receipt
from git_evidence.run import run_text
from git_evidence.run.commit_runs import CommitRuns
from git_evidence.run.job import RunOptions, run_options_for
from git_evidence.run.live_output import LiveReporter
from git_evidence.run.plan_text import plan_document, plan_lines
from git_evidence.run.planning import RunRequest, ad_hoc_check
from git_evidence.run.provenance import combined
from git_evidence.run.reporter import RunSummary
from git_evidence.run.worktree_runs import WorktreeRuns
from git_evidence.system.signals import stop_signal
from git_evidence.system.terminal import (
    Line,
    describe_error,
    hint_line,
    print_json,
    print_lines,
    warning_line,
)

MAX_JOBS = 256


@click.command(
    cls=CommandAfterDashes, short_help="Run checks or a command, and record the receipts."
)
@click.argument("names", nargs=-1, metavar="[CHECK...] [-- CMD...]", shell_complete=complete_check)
@click.option(
    "--output", "outputs", multiple=True, metavar="PATH", help="A file that CMD must write."
)
@click.option("--junit", multiple=True, metavar="PATH", help="A JUnit report that CMD must write.")
@click.option(
    "--commit",
    "revs",
    multiple=True,
    metavar="REV",
    shell_complete=complete_revision,
    help="Run on a clean copy of this commit.",
)
@click.option(
    "--range",
    "spans",
    multiple=True,
    metavar="A..B",
    help="Run on a clean copy of each of these commits.",
)
@click.option("--staged", is_flag=True, help="Run on a clean copy of what is staged.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    metavar="N",
    help="Run so many commits and checks side by side.",
)
@timeout_option
@click.option(
    "--host", "hosts", multiple=True, metavar="ALIAS", help="Run on this host, over your own ssh."
)
@host_class_option
@model_options
@click.option("--force", is_flag=True, help="Run a check that already passes on this tree.")
@click.option("--fresh", is_flag=True, help="Run again, in a copy that has no kept folders.")
@click.option("--fail-fast", is_flag=True, help="Start no check after one has not passed.")
@click.option("--dry-run", is_flag=True, help="Say which checks would run and why, and run none.")
@json_option
def run(
    names: tuple[str, ...],
    command: list[str] | None,
    outputs: tuple[str, ...],
    junit: tuple[str, ...],
    revs: tuple[str, ...],
    spans: tuple[str, ...],
    staged: bool,
    jobs: int,
    timeout: float | None,
    hosts: tuple[str, ...],
    host_class: str | None,
    model_channel: str,
    force: bool,
    fresh: bool,
    fail_fast: bool,
    dry_run: bool,
    as_json: bool,
    **model: Any,
) -> int:
    """Run the policy's checks (by default all required ones) or CMD, and record a receipt.

    The receipt names the tree that is on disk, so it counts for any commit of exactly that tree.
    After one CHECK, what follows -- is added to its arguments, and that run admits nothing.
    Outside any repository, CMD with --output is recorded in a RECEIPT.json.
    """
    arguments, command = (command, None) if names and command else ([], command)
    if arguments and len(set(names)) > 1:
        raise click.UsageError("the arguments after -- go with one check")
    _check_usage(command, bool(outputs or junit), revs, spans, staged)
    with ExitStack() as stack:
        try:
            repo = stack.enter_context(open_for_recording())
        except NoRepository as error:
            if not command or revs or spans or staged or hosts or fresh or dry_run:
                raise
            if not (outputs or junit):
                problem = f"{error.message}, and a RECEIPT.json needs --output FILE"
                raise EvidenceError(problem, error.hint) from None
            check = ad_hoc_check(None, command, junit, outputs)._replace(timeout=timeout)
            options = run_options_for(GlobalSettings(), None, host_class)._replace(
                model_channel=ModelChannel(model_channel), provenance=model_provenance(model)
            )
            return _run_without_repository(check, options, as_json)
        refuse_inner_checkout(repo)
        print_lines(map(warning_line, unknown_settings(repo)))
        if command and (warning := ignored_folder_warning(repo)):
            print_lines([warning_line(warning)])
        provenance = model_provenance(model)
        options_per_host = [
            options._replace(
                model_channel=ModelChannel(model_channel),
                provenance=combined(provenance, options.provenance),
                fresh=fresh,
            )
            for host in dict.fromkeys(hosts or (None,))
            for options in [run_options_for(repo, host, host_class)]
        ]
        ad_hoc = ad_hoc_check(repo, command, junit, outputs) if command else None
        force = force or fresh or bool(provenance or arguments)
        request = RunRequest(
            names, ad_hoc, timeout, force, jobs, fail_fast, True, dry_run, arguments
        )
        commits = _chosen_commits(repo, revs, spans)
        summaries = []
        for options in options_per_host:
            if len(options_per_host) > 1:
                print_lines([f"evidence: on {options.host}"])
            summaries.append(
                _run_and_report(repo, request, options, commits, bool(spans), staged, as_json)
            )
            if stop_signal() or (fail_fast and not summaries[-1].passed):
                break
        summary = reduce(RunSummary.followed_by, summaries)
        if len(summaries) < len(options_per_host):
            summary = summary._replace(is_complete=False)
        print_lines(_pattern_warnings(repo, summary.target))
        print_lines(_missing_hook_warning(repo))
    if as_json:
        print_json(plan_document(summary) if dry_run else run_text.run_document(summary))
    receipts = [result.receipt for result in summary.results]
    return _exit_code(receipts, summary.passed, use_commands_code=bool(command) and not spans)


def _run_without_repository(check: Check, options: RunOptions, as_json: bool) -> int:
    from git_evidence.bundles.standalone_run import run_standalone  # spares every other run

    reporter = LiveReporter(as_json)
    if options.provenance:
        reporter.warn("a RECEIPT.json has no field for a model's provenance")
    ran = run_standalone(check, options, reporter.console)
    print_lines(ran.lines)
    if as_json:
        print_json(ran.document)
    return _exit_code([ran.receipt], ran.receipt.result == Result.PASS, use_commands_code=True)


def _check_usage(
    command: list[str] | None,
    has_products: bool,
    revs: Sequence[str],
    spans: Sequence[str],
    staged: bool,
) -> None:
    if revs and spans:
        raise click.UsageError("give --commit or --range, not both")
    if staged and (revs or spans):
        raise click.UsageError(f"give --staged or {'--commit' if revs else '--range'}, not both")
    if any(".." not in span for span in spans):
        raise click.UsageError("--range takes A..B, such as origin/main..HEAD")
    if has_products and not command:
        raise EvidenceError(
            "--output and --junit go with a command after --",
            Hint(advice=f"for a named check, set outputs or junit in {POLICY_FILE}"),
        )


def _chosen_commits(repo: Repository, revs: Sequence[str], spans: Sequence[str]) -> list[Commit]:
    """Return the commits of `--commit` or `--range`, each once, in the order to run them."""
    commits: list[Commit] = []
    for span in spans:
        commits += reversed(resolve_commits(repo, span, "run --commit", "run --range"))
    for rev in revs:
        if len(range_ends(repo, rev)) > 1:
            hint = Hint(run_command(options=["--range", rev]))
            raise EvidenceError("--commit takes one commit", hint)
        commits.append(repo.commit(rev))
    return list(dict.fromkeys(commits))


def _run_and_report(
    repo: Repository,
    request: RunRequest,
    options: RunOptions,
    commits: Sequence[Commit],
    is_range: bool,
    staged: bool,
    as_json: bool,
) -> RunSummary:
    """Run the checks on the commits, the index or else the worktree, and print how they ended."""
    names_commits = is_range or len(commits) > 1
    reporter = LiveReporter(as_json, request.at_once, of_range=names_commits, offers_force=True)
    with closing(reporter):
        if is_range:
            summary = CommitRuns(repo, request, options, reporter).run_range(commits[::-1])
        elif commits:
            summary = CommitRuns(repo, request, options, reporter).run_commits(commits)
        elif staged:
            summary = CommitRuns(repo, request, options, reporter).run_staged()
        else:
            with WorktreeRuns(repo, request, options, reporter) as runs:
                summary = runs.run()
    if request.dry_run:
        print_lines([] if as_json else plan_lines(summary.planned, names_commits), sys.stdout)
        print_lines(run_text.closing_lines(repo, summary, names_commits))
    elif names_commits:
        runs_again = request.force or options.host or (request.ad_hoc and not is_range)
        print_lines(run_text.range_lines(repo, summary, resumes=not runs_again))
    else:
        print_lines(run_text.closing_lines(repo, summary, staged=staged))
        if any(result.job.check.ratchet for result in summary.results):
            verdict = judge_target(repo, summary.results[-1].job.target)
            print_lines(run_text.ratchet_lines(verdict, summary.results))
    return summary


def _pattern_warnings(repo: Repository, target: Target) -> Iterator[Line]:
    list_files = cache(partial(tree_files, repo, target.tree))
    for mistake in find_pattern_mistakes(target.policy, list_files):
        yield from (warning_line(mistake.problem), hint_line(Hint(advice=mistake.advice)))


def _missing_hook_warning(repo: Repository) -> list[Line]:
    """Warn if a push would skip the gate. This never raises, so the checks decide the exit code."""
    try:
        if repo.runs_no_hooks:
            warning = "core.hooksPath is empty here, so a push from this shell skips the gate"
            fix = evidence("push")
        elif repo.has_worktree and hook_is_displaced(repo):
            warning, fix = "the hook is no longer in place here", evidence("install")
        else:
            return []
    except Exception as error:
        warning = f"cannot tell whether the hook is in place: {describe_error(error)[0]}"
        fix = evidence("doctor")
    return [warning_line(warning), hint_line(Hint(fix))]


def _exit_code(receipts: Sequence[Receipt], passed: bool, use_commands_code: bool) -> int:
    if stopped_by := stop_signal():
        return 128 + stopped_by
    if use_commands_code and (codes := [each.exit_code for each in receipts if each.exit_code]):
        return codes[0]
    if any(receipt.result in (Result.FAIL, Result.VOID) for receipt in receipts):
        return 1
    return 0 if passed else 2
