"""The message that sends an agent back, in words for it to act on."""

from git_evidence.agents.turn import MESSAGE_PREFIX, TurnProblems
from git_evidence.explain import status_text, summary_text
from git_evidence.explain.check_groups import names_to_run
from git_evidence.model.hints import ShellCommand, evidence, run_command
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import POLICY_FILE
from git_evidence.model.verdict import CheckState
from git_evidence.system.terminal import Line, as_text, hint_line


def send_back_message(problems: TurnProblems) -> str:
    explanation, without_pass, weakened, loosened, claimed = problems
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
        lines.append("If it cannot pass, say so plainly.")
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
    return as_text(lines)


def _command_to_run(problems: TurnProblems) -> ShellCommand:
    """Return the first hint that is just one of our commands, and is not a person's decision."""
    for hint in problems.explanation.hints:
        is_plain_command = not (hint.advice or hint.needs_person)
        if is_plain_command and hint.command and hint.command.startswith(evidence()):
            return hint.command
    names = (check.name for check in problems.without_pass)
    return run_command(names_to_run(problems.explanation.verdict.policy, names))
