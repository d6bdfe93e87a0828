import sys

import click

from git_evidence.cli.options import (
    agrees,
    base_option,
    json_option,
    revision_argument,
)
from git_evidence.cli.sign import sign_if_asked
from git_evidence.explain import documents, policy_change_text
from git_evidence.explain.record_text import does_not_count
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import hint_line, print_json, print_lines
from git_evidence.team import approving


@click.command(short_help="Approve a commit's change to the policy.")
@revision_argument
@base_option("The commit to compare with. Default: where REV left the remote's default branch.")
@click.option("--yes", is_flag=True, help="Do not ask. Needed without a terminal.")
@json_option
def approve(rev: str, base: str | None, yes: bool, as_json: bool) -> int:
    """Show what REV changes in the policy and its signers, and record an approval of just that."""
    results = sys.stderr if as_json else sys.stdout
    with Repository() as repo:
        proposal = approving.propose(repo, rev, base)
        approval = proposal.approval
        if proposal.change is None:
            print_lines(
                [f"{proposal.commit.id[:7]} changes nothing that needs an approval"], results
            )
        elif approval:
            print_lines(policy_change_text.in_a_verdict(proposal.change), results)
        else:
            print_lines(policy_change_text.in_full(proposal.change), results)
            if not yes and not agrees(
                "approve this change?", "nothing was approved", "read the change, and add --yes"
            ):
                print_lines(["nothing was approved"])
                return 1
            approval = approving.approve(repo, proposal)
            print_lines([f"recorded the approval {approval.short_id}"], results)
            sign_if_asked(repo, [approval])
            proposal = approving.propose(repo, proposal.commit.id, base)
            assert proposal.change
            objection = dict(proposal.change.objections).get(approval)
            share = hint_line("if someone else will push it: git evidence sync")
            print_lines(does_not_count(objection, proposal.commit) or [share])
    if as_json:
        change = documents.policy_change(proposal.change)
        print_json(
            {"approval": approval and documents.record_json(approval), "policy_change": change}
        )
    return 0
