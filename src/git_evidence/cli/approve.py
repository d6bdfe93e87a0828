"""The `approve` command."""

import sys

import click

from git_evidence.cli.new_records import sign_if_enabled
from git_evidence.cli.options import (
    StrictCommand,
    base_option,
    confirm,
    json_option,
    revision_argument,
)
from git_evidence.explain import documents, policy_change_text
from git_evidence.explain.record_text import objection_lines
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, sync_command
from git_evidence.system.terminal import hint_line, print_json, print_lines
from git_evidence.team import approving


@click.command(cls=StrictCommand, short_help="Approve a commit's change to the policy.")
@revision_argument
@base_option("The commit to compare with. Default: where REV left the remote's default branch.")
@click.option("--yes", is_flag=True, help="Do not ask. Needed without a terminal.")
@json_option
def approve(rev: str, base: str | None, yes: bool, as_json: bool) -> int:
    """Show what REV changes in the policy and its signers, and record an approval of just that."""
    stream = sys.stderr if as_json else sys.stdout
    with Repository() as repo:
        proposal = approving.find_proposal(repo, rev, base)
        commit, change, approval = proposal.commit, proposal.change, proposal.current_approval
        if change is None:
            print_lines([f"{commit.id[:7]} changes nothing that needs an approval"], stream)
        elif approval:
            print_lines(policy_change_text.approval_state_lines(change), stream)
        else:
            print_lines(policy_change_text.lines_to_approve(change), stream)
            hint = Hint(advice="read the change, and add --yes")
            if not (yes or confirm("approve this change?", "nothing was approved", hint)):
                print_lines(["nothing was approved"])
                return 1
            approval = approving.approve(repo, proposal, change)
            print_lines([f"recorded the approval {approval.short_id}"], stream)
            sign_if_enabled(repo, [approval])
            change = approving.find_proposal(repo, commit.id, base).change
            objection = dict(change.objections).get(approval) if change else None
            share = hint_line(Hint(sync_command(), "if someone else will push it"))
            print_lines(objection_lines(objection, commit) or [share])
    if as_json:
        approval_json = approval and documents.record_json(approval)
        change_json = documents.policy_change_json(change)
        print_json({"approval": approval_json, "policy_change": change_json})
    return 0
