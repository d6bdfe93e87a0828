"""The `log` command."""

import os
import re
import sys
from collections.abc import Iterable
from itertools import islice
from shlex import join

import click

from git_evidence.cli.options import StrictCommand, checks_option, complete_revision, json_option
from git_evidence.git.config import pager_command
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.history import log_text
from git_evidence.history.flaky import FlakyTest, flaky_tests
from git_evidence.history.verdicts import evidence_in_history, judge_history
from git_evidence.system.terminal import is_coloured, print_json, print_lines


class CommandWithShortCount(StrictCommand):
    """Takes `-3` for `-n 3`, as `git log` does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [re.sub(r"^-(?=\d+$)", "-n", word) for word in args])


@click.command(
    cls=CommandWithShortCount, short_help="Show each check's state, one line for each commit."
)
@click.argument("revisions", metavar="[RANGE]...", nargs=-1, shell_complete=complete_revision)
@checks_option("Show only this check.")
@click.option("--failed", is_flag=True, help="Show only commits on which a failure stands.")
@click.option("--flaky", is_flag=True, help="Rank the tests that failed and passed on one tree.")
@click.option(
    "-n",
    "--max-count",
    type=click.IntRange(0, sys.maxsize),
    metavar="N",
    help="Stop after N commits.",
)
@json_option
def log(
    revisions: tuple[str, ...],
    checks: tuple[str, ...],
    failed: bool,
    flaky: bool,
    max_count: int | None,
    as_json: bool,
) -> None:
    """Show the state of each check on the commits of RANGE, by default all up to HEAD.

    Exits 0 whatever they are.
    """
    if failed and flaky:
        raise click.UsageError("--flaky lists tests and --failed commits, so give one of them")
    with open_repository() as repo:
        if flaky:
            commits = islice(evidence_in_history(repo, revisions or ["HEAD"], checks), max_count)
            _print_flaky(repo, flaky_tests(repo, filter(None, commits), checks), as_json)
            return
        judged = judge_history(repo, revisions or ["HEAD"], checks)
        judged = islice((commit for commit in judged if commit.has_failed or not failed), max_count)
        if as_json:
            print_json(log_text.log_document(judged))
        else:
            _page(repo, log_text.log_lines(judged, is_coloured(sys.stdout)))


def _print_flaky(repo: Repository, tests: list[FlakyTest], as_json: bool) -> None:
    if as_json:
        print_json(log_text.flaky_document(tests))
    elif tests:
        _page(repo, log_text.flaky_lines(tests))
    else:
        print_lines(["evidence: no test both failed and passed on one tree"])


def _page(repo: Repository, lines: Iterable[str]) -> None:
    """Print the lines through git's pager, producing them only as fast as they are read."""
    if sys.stdout.isatty() and (pager := pager_command(repo)) is not None:
        os.environ["PAGER"] = join(["sh", "-c", pager])
        os.environ.setdefault("LESS", "FRX")  # as git does: output that fits is just printed
        click.echo_via_pager(iter(lines), color=True)
        return
    try:
        sys.stdout.writelines(lines)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
