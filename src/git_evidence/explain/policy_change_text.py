"""A change to the policy as text, with the state of its approval."""

from collections.abc import Sequence

from git_evidence.explain import record_text
from git_evidence.model.phrases import join_truncated, truncate, truncate_lines
from git_evidence.model.policy_change import policy_differences
from git_evidence.model.verdict import PolicyChange
from git_evidence.system.terminal import HighlightedLine, Line

LINES_SHOWN = 20
LINE_WIDTH = 200
START_WIDTH = 60  # of a long line: enough for its sign and its key
CONTEXT_WIDTH = 30  # before the first character in which two long lines differ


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
    differences = policy_differences(change.old, change.new)
    lines = [_shorten(line, differences) for line in truncate_lines(differences, LINES_SHOWN)]
    lines += [
        f"the approval {record.short_id} does not count: {why}"
        for record, why in change.objections[:3]
    ]
    prefix = f"  the policy differs from that of {change.base[:7]}: "
    heading = HighlightedLine(prefix, state, f" {by}")
    return [heading, *(f"    {line}" for line in lines)]


def _shorten(line: str, differences: Sequence[str]) -> str:
    """Cut a long line, keeping the place where it parts from its counterpart of the other sign."""
    if len(line) <= LINE_WIDTH:
        return line
    others = (other for other in differences if other[0] != line[0])
    shared = max((_shared_length(line[1:], other[1:]) for other in others), default=0)
    if (resume_at := shared - CONTEXT_WIDTH) > START_WIDTH:
        line = f"{line[:START_WIDTH]}...{line[resume_at:]}"
    return truncate(line, LINE_WIDTH)


def _shared_length(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))
