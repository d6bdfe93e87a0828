"""The `prune` command."""

import sys
import time

import click

from git_evidence.cli.options import StrictCommand, json_option
from git_evidence.git.repository import Repository
from git_evidence.prune import prune_text, pruner
from git_evidence.prune.age import parse_cutoff
from git_evidence.system.terminal import print_json, print_lines


def _cutoff(ctx: click.Context, param: click.Parameter, typed: str) -> float:
    if (cutoff := parse_cutoff(typed, time.time())) is None:
        raise click.BadParameter(
            f"'{typed}' is no age; give one like 30d, 2w, 12h, 6mo, now, never or 2025-01-31"
        )
    return cutoff


@click.command(cls=StrictCommand, short_help="Drop old artifacts, and records that nothing needs.")
@click.option("-n", "--dry-run", is_flag=True, help="Say what would go, and change nothing.")
@click.option(
    "--older-than",
    "cutoff",
    default="30d",
    callback=_cutoff,
    metavar="AGE",
    help="Like 30d, 2w, 12h, now, never, or a date. Default: 30d.",
)
@click.option("--unreadable", is_flag=True, help="Print and drop unpublished unreadable lines.")
@json_option
def prune(dry_run: bool, cutoff: float, unreadable: bool, as_json: bool) -> None:
    """Drop old or damaged artifacts, and the old, unpublished records of trees that no ref
    reaches and no worktree holds. `git gc` then frees their space.

    No reachable commit's verdict changes.
    """
    with Repository() as repo:
        pruned = pruner.prune(
            repo,
            pruner.PruneRequest(cutoff, unreadable, dry_run),
            lambda: print_lines([prune_text.WAITING]),
            lambda lines: print_lines(prune_text.unreadable_lines(lines)),
        )
    if as_json:
        print_json(prune_text.document(pruned, dry_run))
    else:
        print_lines(prune_text.summary(pruned, dry_run), sys.stdout)
    print_lines(prune_text.advice(pruned, dry_run))
