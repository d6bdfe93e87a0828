"""What `run` says about each check, and once at the end."""

import re
from collections.abc import Sequence
from shlex import join

from git_evidence.model.phrases import count, some
from git_evidence.operations.run import Step
from git_evidence.render import receipt as words
from git_evidence.render.terminal import Line, Marked, hint, warning

# A new file under one of these is best ignored by the folder's name.
TOOL_FOLDER = re.compile(r"(?:^|/)(__pycache__|node_modules|\.[\w-]+_cache|\.hypothesis)/")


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
    if passed and verdict.refuses:
        lines += [warning(f"the gate still refuses this check: {_why(step)}")]
    if receipt.result == "void":
        lines.append(hint(_void_hint(step)))
    return lines


def closing_lines(steps: Sequence[Step]) -> list[Line]:
    lines = []
    last = steps[-1]
    if created := [path for step in steps if step.ran for path in step.ran.created]:
        patterns = some(list(dict.fromkeys(map(_ignore_pattern, created))))
        lines.append(
            hint(f"add to .gitignore what the run left, or the next counts it: {patterns}")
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
    return f"the failure {words.short_id(failure)} (class {failure.text('host', 'class')}) stands"


def _void_hint(step: Step) -> str:
    products = {entry["name"] for entry in step.receipt.tables("artifacts", "name")}
    if tracked := [path for path in step.receipt.strings("changed_paths") if path in products]:
        return f"a check's own output must not be tracked: git rm --cached -- {join(tracked)}"
    return "run it again on the tree as it is now; untrack and ignore files that it always changes"


def _ignore_pattern(path: str) -> str:
    folder = TOOL_FOLDER.search(path)
    return f"{folder[1]}/" if folder else path
