"""What `run` says about each check, and once at the end."""

from collections.abc import Sequence
from shlex import join

from git_evidence.model.leftovers import ignore_rules
from git_evidence.model.phrases import count, some
from git_evidence.operations.run import Step
from git_evidence.render import receipt as words
from git_evidence.render.terminal import Line, Marked, hint, warning
from git_evidence.render.trust import does_not_count, locks_out, not_signed


def step_lines(step: Step) -> list[Line]:
    receipt, verdict = step.receipt, step.verdict
    start, short = f"evidence: {step.check.name or words.label(receipt)}  ", words.short_id(receipt)
    if step.ran is None:
        already = f"  skipped: it passed on this tree {words.age(receipt)} ({short})"
        return [Marked(start, verdict.state, f"{already}; --force runs it again")]
    passed = receipt.result == "pass"
    state = "flaky" if passed and verdict.state == "flaky" else receipt.result
    facts = [words.duration(receipt), short, words.counts(receipt), words.cause(receipt)]
    if state == "flaky":
        facts.append(f"passed, after {count(len(verdict.failures), 'failure')} on this tree")
    facts += words.partial_checkout(receipt)
    lines: list[Line] = [Marked(start, state, "  " + "  ".join(filter(None, facts)))]
    if step.not_signed:
        lines += not_signed(step.not_signed)
    elif passed and receipt in verdict.untrusted:
        lines += does_not_count(step.trust.objection(receipt))
    elif passed and verdict.refuses:
        lines += [warning(f"the gate still refuses this check: {_why(step)}")]
    if receipt.result == "void":
        lines.append(hint(_void_hint(step)))
    if error := step.ran.not_stored:
        lines.append(warning(f"the logs and outputs were not stored: {error.message}"))
        lines += [hint(error.hint)] if error.hint else []
    return lines


def closing_lines(steps: Sequence[Step]) -> list[Line]:
    last = steps[-1]
    lines = locks_out(last.worktree.policy)
    if len({step.receipt.subject for step in steps}) > 1:
        lines.append(warning("the tree changed between checks, so no commit has all of these"))
    if created := [path for step in steps if step.ran for path in step.ran.created]:
        patterns = some(ignore_rules(created))
        lines.append(
            hint(f"add to .gitignore what the run left, or the next run will test it: {patterns}")
        )
    if last.check.name is None and last.worktree.policy.checks:
        lines.append(hint("only the policy's checks count for the gate: git evidence run"))
    elif last.receipt.result == "pass" and last.worktree.uncommitted:
        changes = f"uncommitted changes to {some(last.worktree.uncommitted)}"
        lines.append(hint(f"this tree has {changes}; it counts once you commit exactly that"))
    return lines


def _why(step: Step) -> str:
    if step.verdict.state == "flaky":
        return 'the policy has flaky = "refuse"'
    failure = step.verdict.failures[-1]
    return f"the failure {words.short_id(failure)} (class {step.trust.host_class(failure)}) stands"


def _void_hint(step: Step) -> str:
    products = step.receipt.artifacts
    if tracked := [path for path in step.receipt.strings("changed_paths") if path in products]:
        return f"a check's own output must not be tracked: git rm --cached -- {join(tracked)}"
    return "run it again on the tree as it is now; untrack and ignore files that it always changes"
