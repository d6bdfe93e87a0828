"""The `status` command."""

import sys

import click

from git_evidence.cli.options import json_option
from git_evidence.explain import documents, status_text, verdict_text
from git_evidence.explain.allowed_claims import allowed_claims_by_check
from git_evidence.explain.explanation import Explanation
from git_evidence.explain.status import explain_worktree
from git_evidence.git.read_only_repository import open_repository
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import print_json, print_lines


@click.command(short_help="Show the receipts and verdict for the worktree.")
@json_option
def status(as_json: bool) -> int:
    """Show the receipts and the verdict for the worktree as it is now.

    Exits 1 if refused, and 2 if a shallow clone cannot tell.
    """
    with open_repository() as repo:
        explanation = explain_worktree(repo)
        print_explanation(repo, explanation, as_json, with_claims=as_json)
    if explanation.verdict.refused:
        return 1
    return 0 if explanation.verdict.admitted else 2


def print_explanation(
    repo: Repository, explanation: Explanation, as_json: bool, with_claims: bool = True
) -> None:
    claims = allowed_claims_by_check(repo, explanation.verdict) if with_claims else []
    if as_json:
        print_json(documents.with_claims(documents.verdict_json(explanation), claims))
    else:
        print_lines(status_text.verdict_lines(explanation, claims), sys.stdout)
    print_lines(verdict_text.advice_lines(explanation))
