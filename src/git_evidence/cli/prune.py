"""The `prune` command."""

import math
import sys
import time

import click

from git_evidence.cli.options import StrictCommand, json_option
from git_evidence.git.repository import Repository
from git_evidence.prune import prune_text, pruner
from git_evidence.prune.age import parse_cutoff
from git_evidence.run.copies_text import freed_messages, freed_warnings
from git_evidence.run.standing_copies import free_standing_copies
from git_evidence.system.terminal import print_json, print_lines, warning_line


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
    reaches and no worktree holds. `git gc` then frees their space. Remove the standing copies.

    No reachable commit's verdict changes.
    """
    with Repository() as repo:
        # The copies go first: on a full disk, that makes room for the rest.
        copies = free_standing_copies(repo, dry_run, only_orphaned=cutoff == -math.inf)
        if not as_json:
            print_lines(freed_messages(copies, dry_run), sys.stdout)
        print_lines(map(warning_line, freed_warnings(copies)))
        pruned = pruner.prune(
            repo,
            pruner.PruneRequest(cutoff, unreadable, dry_run),
            lambda: print_lines([prune_text.WAITING]),
            lambda lines: print_lines(prune_text.unreadable_lines(lines)),
        )
    if as_json:
        print_json(prune_text.document(pruned, copies, dry_run))
    else:
        print_lines(prune_text.summary(pruned, copies, dry_run), sys.stdout)
    print_lines(prune_text.advice(pruned, dry_run))
