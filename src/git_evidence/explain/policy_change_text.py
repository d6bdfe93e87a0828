"""A change to the policy as text, with the state of its approval."""

from git_evidence.explain import record_text
from git_evidence.model.phrases import join_truncated, truncate, truncate_lines
from git_evidence.model.policy_change import policy_differences
from git_evidence.model.verdict import PolicyChange
from git_evidence.system.terminal import HighlightedLine, Line

LINES_SHOWN = 20


def lines_to_approve(change: PolicyChange) -> list[Line]:
    """Return the whole change. Nothing is truncated, since an approval covers all of it."""
    lines = policy_differences(change.old, change.new)
    heading = f"the policy differs from that of {change.base[:7]}:"
    return [heading, *(f"  {line}" for line in lines), *record_text.lockout_lines(change.new)]


def approval_state_lines(change: PolicyChange) -> list[Line]:
    """Return whether the change is approved and by whom, followed by its first lines."""
    if approval := change.approval:
        who = join_truncated(change.signers) or approval.author or "someone"
        state, by = "approved", truncate(f"by {who} {record_text.format_age(approval)}", 200)
    else:
        state, by = "not approved", ""
    lines = [truncate(line, 200) for line in policy_differences(change.old, change.new)]
    lines = truncate_lines(lines, LINES_SHOWN)
    lines += [
        f"the approval {record.short_id} does not count: {why}"
        for record, why in change.objections[:3]
    ]
    prefix = f"  the policy differs from that of {change.base[:7]}: "
    heading = HighlightedLine(prefix, state, f" {by}")
    return [heading, *(f"    {line}" for line in lines)]
