"""Why an agent is sent back, in words for it to act on."""

from shlex import join

from git_evidence.agents.turn import OPENING, TurnProblems
from git_evidence.explain import verdict_text
from git_evidence.explain.run_hints import REASON
from git_evidence.model.phrases import join_truncated
from git_evidence.model.policy import POLICY_FILE
from git_evidence.system.terminal import Line, as_text


def reason_for(finding: TurnProblems) -> str:
    explanation, unproven, weakened, loosened, claimed = finding
    lines: list[Line] = []
    if unproven:
        did = "your reply claims a pass" if claimed else "this turn changed the tree"
        # A waiver or an approval is the user's to give.
        hints = [h for h in explanation.hints if REASON not in h and "evidence approve" not in h]
        run = join(["git", "evidence", "run", *(str(check.name) for check in unproven)])
        fix = "Fix what fails, then run" if any(c.state == "fail" for c in unproven) else "Run"
        lines += [
            f"{OPENING}{did}, and a required check has no pass on the tree as it is now.",
            *verdict_text.brief(explanation.verdict, unproven, explanation.stale),
            f"{fix}: {next((h for h in hints if h.startswith('git evidence ')), run)}",
            "If it cannot pass, say so plainly.",
        ]
    if weakened:
        lines += [
            f"{OPENING}tests that used to run no longer do.",
            *verdict_text.weakened_lines(weakened),
            *verdict_text.brief(
                explanation.verdict, [c for c in explanation.verdict.checks if c.ratchet_shortfall]
            ),
            "Bring them back and run `git evidence run`, or tell the user why they had to go.",
        ]
    if loosened:
        lines += [
            f"{OPENING}this turn changed or dropped a required check: {join_truncated(loosened)}.",
            f"Undo that in {POLICY_FILE}, or tell the user, since it takes their approval.",
        ]
    return as_text(lines)
