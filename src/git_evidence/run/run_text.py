"""What `run` says about each check, and once at the end."""

from typing import Any

from git_evidence.explain import record_text
from git_evidence.explain.allowed_claims import disagreement
from git_evidence.explain.documents import record_json
from git_evidence.explain.record_text import does_not_count, locks_out, not_signed
from git_evidence.gate.decision import Verdict
from git_evidence.git.excludes import ignore_rules
from git_evidence.git.objects import Commit
from git_evidence.model.hints import Hint, evidence, git, run_command
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.record_parts import Result
from git_evidence.model.verdict import CheckState, without_experiments
from git_evidence.run.reporter import RunSummary
from git_evidence.run.step import JobResult
from git_evidence.runner.secret_files import is_secret_file
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    describe_error,
    error_lines,
    hint_line,
    warning_line,
)

ERRORS_SHOWN = 5


def step_lines(step: JobResult, with_commit: bool = False) -> list[Line]:
    receipt, verdict, target = step.receipt, step.known.verdict, step.job.target
    commit = f"{_short(target.commit)} " if with_commit else ""
    start = f"evidence: {commit}{step.job.check.name or record_text.label(receipt)}  "
    short = receipt.short_id
    if step.ran is None:
        where = "this tree" if receipt.tree == target.tree else "the same inputs"
        already = f"  skipped: it passed on {where} {record_text.age(receipt)} ({short})"
        return [HighlightedLine(start, verdict.state, f"{already}; --force runs it again")]
    passed = receipt.result == Result.PASS
    state = CheckState.FLAKY if passed and verdict.state == CheckState.FLAKY else receipt.result
    facts = [
        record_text.duration(receipt),
        short,
        record_text.counts(receipt),
        record_text.cause(receipt),
    ]
    if state == CheckState.FLAKY:
        facts.append(f"passed, after {pluralize(len(verdict.failures), 'failure')} on this tree")
    facts += record_text.partial_checkout(receipt)
    lines: list[Line] = [HighlightedLine(start, state, "  " + "  ".join(filter(None, facts)))]
    if receipt.is_finished and (
        split := disagreement(without_experiments(step.known.receipts), step.known.trust)
    ):
        lines.append(warning_line(split))
    if step.not_signed:
        lines += not_signed(step.not_signed)
    elif passed and receipt in verdict.untrusted:
        committed = target.commit if receipt.clean_copy else None
        lines += does_not_count(step.known.trust.objection(receipt), committed)
    elif passed and verdict.refuses and not receipt.is_set_aside:
        lines += [warning_line(f"the gate still refuses this check: {_why(step)}")]
    if receipt.result == Result.VOID:
        lines.append(hint_line(_void_hint(step)))
    if error := step.ran.not_stored:
        cause, fix = describe_error(error)
        lines.append(warning_line(f"the logs and outputs were not stored: {cause}"))
        lines += [hint_line(fix)] if fix else []
    return lines


def closing_lines(outcome: RunSummary) -> list[Line]:
    """For the runs on one tree."""
    lines, steps = errors(outcome), outcome.results
    if not steps:
        return lines
    last, target = steps[-1], steps[-1].job.target
    lines += locks_out(target.policy)
    if len({step.job.target.tree for step in steps}) > 1:
        lines.append(warning_line("the tree changed between checks, so no commit has all of these"))
    if created := [path for step in steps if step.ran for path in step.ran.created]:
        patterns = join_truncated(ignore_rules(created))
        lines.append(
            hint_line(
                Hint(
                    advice=f"add to .gitignore what the run left, or the next run will test it: {patterns}"
                )
            )
        )
    lines += map(hint_line, dict.fromkeys(filter(None, map(_in_a_copy_hint, steps))))
    narrowed = all(step.job.check.inputs for step in steps)
    if last.job.check.name is None and target.policy.checks:
        lines.append(hint_line(Hint(run_command(), "only the policy's checks count for the gate")))
    elif secret := [path for path in target.uncommitted if is_secret_file(path)]:
        lines.append(
            hint_line(
                Hint(
                    advice=f"this tree holds what looks secret, and is best ignored: {join_truncated(secret)}"
                )
            )
        )
    elif last.receipt.result == Result.PASS and target.uncommitted:
        changes = f"uncommitted changes to {join_truncated(target.uncommitted)}"
        what = "those that are in its inputs" if narrowed else "exactly that"
        lines.append(
            hint_line(Hint(advice=f"this tree has {changes}; it counts once you commit {what}"))
        )
    return lines


def ratchet_lines(verdict: Verdict) -> list[Line]:
    lines = [
        warning_line(
            f"the gate still refuses {check.name}: {record_text.too_few(check.ratchet_shortfall)}"
        )
        for check in verdict.checks
        if check.ratchet_shortfall and check.refuses
    ]
    return [*lines, hint_line(Hint(evidence("status")))] if lines else []


def range_lines(outcome: RunSummary, resumes: bool) -> list[Line]:
    steps = outcome.results
    commits = {step.job.target.commit for step in steps}
    wanting = [s.job.target.commit for s in steps if s.receipt.result != Result.PASS]
    ran = sum(step.ran is not None for step in steps)
    tally = (
        f"{pluralize(len(commits), 'commit')}: {pluralize(ran, 'run')}, {len(steps) - ran} reused"
    )
    lines = errors(outcome, with_commit=True)
    if wanting:
        names = join_truncated(list(dict.fromkeys(map(_short, wanting))), 10)
        lines.append(HighlightedLine(f"evidence: {tally}; ", "no pass", f" for {names}"))
    elif outcome.passed:
        lines.append(HighlightedLine(f"evidence: {tally}; all ", "pass"))
    if not (outcome.is_whole or outcome.not_run):
        lines.append(f"evidence: stopped after {tally}")
        lines += [hint_line(Hint(advice="the same command goes on from there"))] if resumes else []
    lines += map(hint_line, list(dict.fromkeys(filter(None, map(_in_a_copy_hint, steps))))[:1])
    return lines


def errors(outcome: RunSummary, with_commit: bool = False) -> list[Line]:
    lines: list[Line] = []
    for commit, error in outcome.not_run[:ERRORS_SHOWN]:
        lines += [f"evidence: {_short(commit)} was not run"] if with_commit else []
        lines += error_lines(error)
    if rest := [_short(commit) for commit, _ in outcome.not_run[ERRORS_SHOWN:]]:
        lines.append(f"evidence: nor could these run: {join_truncated(rest)}")
    return lines


def _short(commit: Commit | None) -> str:
    return commit.id[:7] if commit else "no commit"


def _in_a_copy_hint(step: JobResult) -> Hint | None:
    receipt, check, reason = step.receipt, step.job.check, step.receipt.reason or ""
    if not receipt.clean_copy or receipt.result in (Result.PASS, Result.VOID):
        return None
    if reason.startswith("setup failed"):
        return Hint(evidence("cat", receipt.short_id, "setup"), "its log")
    if "command not found" in reason and receipt.host.alias:
        return Hint(
            advice="it must be on the PATH of a non-interactive login there, or installed by `setup`"
        )
    never_started = receipt.result == Result.UNFINISHED and "command not found" not in reason
    if check.setup or never_started or not check.name:
        return None
    return Hint(
        advice="if it needs ignored files, which a clean copy lacks, let its `setup` make them"
    )


def _why(step: JobResult) -> str:
    if step.known.verdict.state == CheckState.FLAKY:
        return 'the policy has flaky = "refuse"'
    failure = step.known.verdict.failures[-1]
    where = f"class {step.known.trust.host_class(failure)}"
    clean = ", in a clean copy" if failure.clean_copy else ""
    return f"the failure {failure.short_id} ({where}{clean}) stands"


def _void_hint(step: JobResult) -> Hint:
    products = step.receipt.artifacts
    if tracked := [path for path in step.receipt.changed_paths if path in products]:
        return Hint(
            git("rm", "--cached", "--", *tracked), "a check's own output must not be tracked"
        )
    if step.receipt.clean_copy:
        return Hint(advice="commit what the check or its setup changes, or untrack and ignore it")
    return Hint(
        advice="run it again on the tree as it is now; untrack and ignore files that it always changes"
    )


def run_document(outcome: RunSummary) -> dict[str, Any]:
    target, steps = outcome.target, outcome.results
    return {
        "commit": target.commit and target.commit.id,
        "tree": target.tree,
        "passed": outcome.passed,
        "checks": [
            {
                "name": step.job.check.name,
                "commit": step.job.target.commit and step.job.target.commit.id,
                "result": step.receipt.result,
                "state": step.known.verdict.state,
                "skipped": step.ran is None,
                "receipt": step.receipt.id,
            }
            for step in steps
        ],
        "receipts": [record_json(receipt) for receipt in dict.fromkeys(s.receipt for s in steps)],
        "not_run": [{"commit": c and c.id, "why": why.message} for c, why in outcome.not_run],
    }
