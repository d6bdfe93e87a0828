"""A change to the policy, and what became of its approval."""

from git_evidence.explain import record_text
from git_evidence.explain.record_text import locks_out
from git_evidence.model.phrases import join_truncated, truncate_lines
from git_evidence.model.policy_change import PolicyChange, policy_differences
from git_evidence.system.terminal import HighlightedLine, Line

LINES_SHOWN = 20


def in_full(change: PolicyChange) -> list[Line]:
    """Nothing is left out, since an approval covers all of it."""
    lines = policy_differences(change.old, change.new)
    heading = f"the policy differs from that of {change.base[:7]}:"
    return [heading, *(f"  {line}" for line in lines), *locks_out(change.new)]


def in_a_verdict(change: PolicyChange) -> list[Line]:
    if approval := change.approval:
        who = join_truncated(change.signers) or approval.text("author") or "someone"
        state, by = "approved", record_text.truncate(f"by {who} {record_text.age(approval)}", 200)
    else:
        state, by = "not approved", ""
    lines = [record_text.truncate(line, 200) for line in policy_differences(change.old, change.new)]
    lines = truncate_lines(lines, LINES_SHOWN)
    lines += [
        f"the approval {record.short_id} does not count: {why}"
        for record, why in change.objections[:3]
    ]
    heading = HighlightedLine(
        f"  the policy differs from that of {change.base[:7]}: ", state, f" {by}"
    )
    return [heading, *(f"    {line}" for line in lines)]
