"""The `ledger` command."""

import sys

import click

from git_evidence.cli.options import complete_revision, json_option
from git_evidence.gate.subjects import target_at
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.read_only_repository import open_repository
from git_evidence.ledger import ledger_text, replies
from git_evidence.system.terminal import print_json, print_lines


@click.command(short_help="Hold the claims of replies against the runs.")
@click.argument("rev", required=False, shell_complete=complete_revision)
@json_option
def ledger(rev: str | None, as_json: bool) -> int:
    """Print a line for each claim on the tree of REV, by default the worktree as it is: reply,
    claim, check, exit code, host and state.

    Exits 0 if there is a line, and every line is a candidate.
    """
    with open_repository() as repo:
        target = worktree_to_judge(repo) if rev is None else target_at(repo, repo.commit(rev))
        tree_ledger = replies.ledger_at(repo, target)
        advice = ledger_text.advice(repo, tree_ledger, of_worktree=rev is None)
    if as_json:
        print_json(ledger_text.document(tree_ledger))
    else:
        print_lines(ledger_text.lines(tree_ledger), sys.stdout)
    print_lines(advice)
    return 0 if tree_ledger.agrees else 1
