"""The message that sends an agent back, in words for it to act on, and the user's notice."""

from collections.abc import Sequence

from git_evidence.agents.turn import MESSAGE_PREFIX, TurnProblems
from git_evidence.explain import status_text, summary_text
from git_evidence.explain.check_groups import FEW_CHECKS, names_to_run
from git_evidence.ledger.rows import LedgerRow
from git_evidence.model.hints import Hint, ShellCommand, evidence, run_command
from git_evidence.model.phrases import join_truncated, truncate
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.verdict import CheckState
from git_evidence.system.terminal import Line, as_text, hint_line


def send_back_message(problems: TurnProblems, root: str = "") -> str:
    """Return what the agent is told. `root` is a subagent's worktree."""
    explanation, without_pass, weakened, loosened, claimed, admitted, contradicted = problems
    verdict = explanation.verdict
    lines: list[Line] = []
    if without_pass:
        cause = "your reply claims a pass" if claimed else "this turn changed the tree"
        has_failed = any(check.state == CheckState.FAIL for check in without_pass)
        lines += [
            f"{MESSAGE_PREFIX}{cause}, and a required check has no pass on the tree as it is now.",
            *summary_text.check_lines(verdict, without_pass, explanation.stale),
            f"{'Fix what fails, then run' if has_failed else 'Run'}: {_command_to_run(problems)}",
        ]
        if any(failure.clean_copy for check in without_pass for failure in check.failures):
            lines += [hint_line(hint) for hint in explanation.hints if not hint.needs_person]
        if not admitted:
            lines.append("If it cannot pass, say so plainly.")
    if contradicted:
        lines += [
            f"{MESSAGE_PREFIX}a run on this tree contradicts your reply.",
            *_claim_lines(contradicted),
            "Correct your reply, or make it true and run the check again.",
        ]
    if weakened:
        below_ratchet = [check for check in verdict.checks if check.ratchet_shortfall]
        lines += [
            f"{MESSAGE_PREFIX}tests that used to run no longer do.",
            *status_text.weakened_lines(weakened),
            *summary_text.check_lines(verdict, below_ratchet),
            f"Bring them back and run `{run_command()}`, or tell the user why they had to go.",
        ]
    if loosened:
        names = join_truncated(loosened)
        lines += [
            f"{MESSAGE_PREFIX}this turn changed or dropped a required check: {names}.",
            f"Undo that in {POLICY_FILE}, or tell the user, since it takes their approval.",
        ]
    if root:
        lines.append(f"This is about the worktree {root}, so run commands there.")
    return as_text(lines)


def user_notice(false_claims: Sequence[LedgerRow], root: str = "") -> str:
    """Return what the user is told when an agent is let go although these claims stand."""
    who, where = ("a subagent", f" in {root}") if root else ("the agent", "")
    cause = "leaves out a test that had failed"
    if any(row.is_contradicted for row in false_claims):
        cause = "a run contradicts"
    elif any(row.is_open for row in false_claims):
        cause = "no run supports"
    lines = [
        f"{MESSAGE_PREFIX}{who} stopped{where} with a claim that {cause}.",
        *_claim_lines(sorted(false_claims, key=lambda row: not row.is_contradicted)),
        hint_line(Hint(evidence("status"))),
    ]
    return as_text(lines)


def _claim_lines(rows: Sequence[LedgerRow]) -> list[Line]:
    lines: list[Line] = [
        f'  {row.check or claim.topic}  {row.state}  "{truncate(claim.words or "", 100)}": '
        + truncate(row.why, 200)
        for row in rows[:FEW_CHECKS]
        if (claim := row.claim)
    ]
    return [*lines, f"  and {more} more"] if (more := len(rows[FEW_CHECKS:])) else lines


def _command_to_run(problems: TurnProblems) -> ShellCommand:
    """Return the first hint that is just one of our commands, and is not a person's decision."""
    for hint in problems.explanation.hints:
        is_plain_command = not (hint.advice or hint.needs_person)
        if is_plain_command and hint.command and hint.command.startswith(evidence()):
            return hint.command
    names = (check.name for check in problems.without_pass)
    return run_command(names_to_run(problems.explanation.verdict.policy, names))
