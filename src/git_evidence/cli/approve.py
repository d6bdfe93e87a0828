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
from git_evidence.system.terminal import emit, hint, say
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
            say([f"{proposal.commit.id[:7]} changes nothing that needs an approval"], results)
        elif approval:
            say(policy_change_text.in_a_verdict(proposal.change), results)
        else:
            say(policy_change_text.in_full(proposal.change), results)
            if not yes and not agrees(
                "approve this change?", "nothing was approved", "read the change, and add --yes"
            ):
                say(["nothing was approved"])
                return 1
            approval = approving.approve(repo, proposal)
            say([f"recorded the approval {approval.short_id}"], results)
            sign_if_asked(repo, [approval])
            proposal = approving.propose(repo, proposal.commit.id, base)
            assert proposal.change
            objection = dict(proposal.change.objections).get(approval)
            share = hint("if someone else will push it: git evidence sync")
            say(does_not_count(objection, proposal.commit) or [share])
    if as_json:
        change = documents.policy_change(proposal.change)
        emit({"approval": approval and documents.record(approval), "policy_change": change})
    return 0
