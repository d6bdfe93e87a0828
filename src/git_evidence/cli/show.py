"""The `show` command."""

import click

from git_evidence.cli.options import json_option, revision_argument
from git_evidence.cli.status import print_explanation
from git_evidence.explain.status import explain_commit, explain_worktree
from git_evidence.git.read_only_repository import open_repository


@click.command(short_help="Show a commit's receipts and verdict.")
@revision_argument
@json_option
def show(rev: str, as_json: bool) -> None:
    """Show the receipts and the verdict for REV, by default HEAD. Exits 0 whatever they are."""
    with open_repository() as repo:
        no_commit_yet = rev == "HEAD" and repo.head() is None
        explanation = explain_worktree(repo) if no_commit_yet else explain_commit(repo, rev)
        print_explanation(repo, explanation, as_json)
