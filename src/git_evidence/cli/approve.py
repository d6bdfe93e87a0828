import sys

import click

from git_evidence.cli.options import (
    agrees,
    base_option,
    json_option,
    revision_argument,
)
from git_evidence.cli.sign import sign_if_asked
from git_evidence.explain import documents
from git_evidence.explain import policy_change_text as render
from git_evidence.explain.trust_text import does_not_count
from git_evidence.git.repository import Repository
from git_evidence.system.terminal import hint, say
from git_evidence.team import approving as operation


@click.command(short_help="Approve a commit's change to the policy.")
@revision_argument
@base_option("The commit to compare with. Default: where REV left the remote's default branch.")
@click.option("--yes", is_flag=True, help="Do not ask. Needed without a terminal.")
@json_option
def approve(rev: str, base: str | None, yes: bool, as_json: bool) -> int:
    """Show what REV changes in the policy and its signers, and record an approval of just that."""
    results = sys.stderr if as_json else sys.stdout
    with Repository() as repo:
        proposal = operation.propose(repo, rev, base)
        approval = proposal.approval
        if proposal.change is None:
            say([f"{proposal.commit.id[:7]} changes nothing that needs an approval"], results)
        elif approval:
            say(render.in_a_verdict(proposal.change), results)
        else:
            say(render.in_full(proposal.change), results)
            if not yes and not agrees(
                "approve this change?", "nothing was approved", "read the change, and add --yes"
            ):
                say(["nothing was approved"])
                return 1
            approval = operation.approve(repo, proposal)
            say([f"recorded the approval {approval.short_id}"], results)
            sign_if_asked(repo, [approval])
            proposal = operation.propose(repo, proposal.commit.id, base)
            assert proposal.change
            objection = dict(proposal.change.objections).get(approval)
            share = hint("if someone else will push it: git evidence sync")
            say(does_not_count(objection, proposal.commit) or [share])
    if as_json:
        change = documents.policy_change(proposal.change)
        documents.emit(
            {"approval": approval and documents.record(approval), "policy_change": change}
        )
    return 0
