"""The `ledger` command."""

import sys

import click

from git_evidence.cli.options import complete_revision, json_option
from git_evidence.gate.subjects import target_at
from git_evidence.gate.worktree import worktree_to_judge
from git_evidence.git.history import walk_commits
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.revisions import range_ends, revision_bounds
from git_evidence.ledger import ledger_text, replies
from git_evidence.system.terminal import print_json, print_lines


@click.command(short_help="Hold the claims of replies against the runs.")
@click.argument("rev", metavar="[REV|A..B]", required=False, shell_complete=complete_revision)
@json_option
def ledger(rev: str | None, as_json: bool) -> int:
    """Print a line for each claim on the tree of REV, by default the worktree as it is: reply,
    claim, check, exit code, host and state. With A..B, print every claim made on the way to those
    commits.

    Exits 0 if there is a line, and every line is a candidate.
    """
    with open_repository() as repo:
        if rev is not None and len(ends := range_ends(repo, rev)) > 1:
            commits = list(walk_commits(repo, *revision_bounds(repo, [rev])))
            ledgers = replies.ledgers_on_the_way(repo, commits)
            rows = [row for one in ledgers for row in one.rows]
            document = ledger_text.range_document(repo.commit(ends[-1]), ledgers)
            lines, advice = ledger_text.range_lines(ledgers), ledger_text.range_advice(rev, rows)
        else:
            target = worktree_to_judge(repo) if rev is None else target_at(repo, repo.commit(rev))
            one = replies.ledger_at(repo, target)
            rows, document, lines = one.rows, ledger_text.document(one), ledger_text.lines(one)
            advice = ledger_text.advice(repo, one, of_worktree=rev is None)
    if as_json:
        print_json(document)
    else:
        print_lines(lines, sys.stdout)
    print_lines(advice)
    return 0 if replies.all_agree(rows) else 1
