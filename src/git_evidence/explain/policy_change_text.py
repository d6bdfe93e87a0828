"""A change to the policy, and what became of its approval."""

from git_evidence.explain import record_text
from git_evidence.explain.record_text import locks_out
from git_evidence.model.phrases import first_lines, some
from git_evidence.model.policy_change import PolicyChange, differences
from git_evidence.system.terminal import Line, Marked

LINES_SHOWN = 20


def in_full(change: PolicyChange) -> list[Line]:
    """Nothing is left out, since an approval covers all of it."""
    lines = differences(change.old, change.new)
    heading = f"the policy differs from that of {change.base[:7]}:"
    return [heading, *(f"  {line}" for line in lines), *locks_out(change.new)]


def in_a_verdict(change: PolicyChange) -> list[Line]:
    if approval := change.approval:
        who = some(change.signers) or approval.text("author") or "someone"
        state, by = "approved", record_text.shorten(f"by {who} {record_text.age(approval)}", 200)
    else:
        state, by = "not approved", ""
    lines = [record_text.shorten(line, 200) for line in differences(change.old, change.new)]
    lines = first_lines(lines, LINES_SHOWN)
    lines += [
        f"the approval {record.short_id} does not count: {why}"
        for record, why in change.objections[:3]
    ]
    heading = Marked(f"  the policy differs from that of {change.base[:7]}: ", state, f" {by}")
    return [heading, *(f"    {line}" for line in lines)]
