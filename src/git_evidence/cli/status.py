import sys

import click

from git_evidence.cli.options import json_option, revision_argument
from git_evidence.explain import documents, verdict_text
from git_evidence.explain.allowed_claims import claims_for
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.status import explain_commit, explain_worktree
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import print_json, print_lines


@click.command(short_help="Show a commit's receipts and verdict.")
@revision_argument
@json_option
def show(rev: str, as_json: bool) -> None:
    """Show the receipts and the verdict for REV, by default HEAD. Exits 0 whatever they are."""
    with open_repository() as repo:
        no_commit_yet = rev == "HEAD" and repo.head() is None
        explanation = explain_worktree(repo) if no_commit_yet else explain_commit(repo, rev)
        _report(repo, explanation, as_json)


@click.command(short_help="Show the receipts and verdict for the worktree.")
@json_option
def status(as_json: bool) -> int:
    """Show the receipts and the verdict for the worktree as it is now. Exits 1 if refused."""
    with open_repository() as repo:
        return _report(repo, explain_worktree(repo), as_json)


def _report(repo: Repository, explanation: Explanation, as_json: bool) -> int:
    claims = claims_for(repo, explanation.verdict)
    if as_json:
        print_json(documents.with_claims(documents.verdict(explanation), claims))
    else:
        print_lines(verdict_text.full(explanation, claims), sys.stdout)
    print_lines(verdict_text.advice(explanation))
    return 0 if explanation.verdict.admitted else 1
