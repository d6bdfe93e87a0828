"""Why an agent is sent back, in words for it to act on."""

from shlex import join

from git_evidence.operations.hints import REASON
from git_evidence.operations.turn import Finding
from git_evidence.render import verdict
from git_evidence.render.terminal import Line, as_text


def reason_for(finding: Finding) -> str:
    explained, unproven, weakened, claimed = finding
    lines: list[Line] = []
    if unproven:
        did = "your reply claims a pass" if claimed else "this turn changed the tree"
        # A waiver or an approval is the user's to give.
        hints = [h for h in explained.hints if REASON not in h and "evidence approve" not in h]
        run = join(["git", "evidence", "run", *(str(check.name) for check in unproven)])
        fix = "Fix what fails, then run" if any(c.state == "fail" for c in unproven) else "Run"
        lines += [
            f"git-evidence: {did}, and a required check has no pass on the tree as it is now.",
            *verdict.brief(explained.verdict, unproven, explained.stale),
            f"{fix}: {next((h for h in hints if h.startswith('git evidence ')), run)}",
            "If it cannot pass, say so plainly.",
        ]
    if weakened:
        lines += [
            "git-evidence: tests that used to run no longer do.",
            *verdict.weakened_lines(weakened),
            "Bring them back and run `git evidence run`, or tell the user why they had to go.",
        ]
    return as_text(lines)
