"""Options and completions that several commands share."""

import math
import sys
from contextlib import suppress

import click

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy_file import MAX_TIMEOUT
from git_evidence.model.record import HOST_CLASSES

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def finite(ctx: click.Context, param: click.Parameter, number: float | None) -> float | None:
    if number is not None and not math.isfinite(number):
        raise click.BadParameter("it must be a number")
    return number


timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, MAX_TIMEOUT, min_open=True),
    callback=finite,
    metavar="SECONDS",
    help="Fail a run that takes longer.",
)
host_option = click.option("--host", metavar="ALIAS", help="Run on this host, over your own ssh.")
host_class_option = click.option(
    "--host-class",
    type=click.Choice(HOST_CLASSES, case_sensitive=False),
    help="What kind of machine runs it. Default: free-server with --host, ci when CI is set,"
    " otherwise laptop.",
)


def agrees(question: str, otherwise: str, fix: str) -> bool:
    if not sys.stdin.isatty():
        raise EvidenceError(f"there is no terminal to ask on, so {otherwise}", fix)
    return click.confirm(question, err=True)


def complete_check(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from git_evidence.operations.worktree import policy_on_disk

    with suppress(EvidenceError), Repository() as repo:
        policy = policy_on_disk(repo)
        names = [str(check.name) for check in policy.checks] if policy else []
        return [name for name in names if name.startswith(typed)]
    return []


def complete_revision(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        refs = repo.git.text("rev-parse", "--symbolic", "--branches", "--tags", "--remotes")
        return [name for name in ["HEAD", *refs.split()] if name.startswith(typed)]
    return []


def complete_remote(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    with suppress(EvidenceError), Repository() as repo:
        return [name for name in repo.git.text("remote").split() if name.startswith(typed)]
    return []


revision_argument = click.argument("rev", default="HEAD", shell_complete=complete_revision)
