"""What `run` prints: a line for each check as it ends, and warnings and hints at the end."""

from collections.abc import Sequence
from typing import Any

from git_evidence.explain import record_text
from git_evidence.explain.documents import record_json
from git_evidence.explain.record_text import (
    describe_shortfall,
    disagreement,
    lockout_lines,
    objection_lines,
    signing_failure_lines,
)
from git_evidence.explain.run_hints import RUN_ALL_TESTS, fresh_hint
from git_evidence.explain.setup_hints import setup_hint
from git_evidence.gate.decision import Verdict
from git_evidence.git.excludes import ignore_rules
from git_evidence.git.objects import Commit
from git_evidence.git.repository import Repository
from git_evidence.model.hints import Hint, evidence, git, run_command
from git_evidence.model.phrases import MANY_CHECKS, format_command, join_truncated, pluralize
from git_evidence.model.record_parts import Result
from git_evidence.model.verdict import CheckState, without_experiments
from git_evidence.run.job_runs import JobResult
from git_evidence.run.older_files_text import older_files_lines
from git_evidence.run.plan_text import why_reused
from git_evidence.run.reporter import RunSummary
from git_evidence.run.set_aside import has_passed_in_a_copy
from git_evidence.runner.secret_files import is_secret_file
from git_evidence.system.terminal import (
    HighlightedLine,
    Line,
    describe_error,
    error_lines,
    hint_line,
    warning_line,
)

MAX_ERRORS_SHOWN = 5


def result_lines(
    result: JobResult, with_commit: bool = False, offers_force: bool = False
) -> list[Line]:
    """Describe how one job ended, with any warnings about its receipt.

    Only `run` sets `offers_force`: to `push`, `--force` means a forced push.
    """
    receipt, job = result.receipt, result.job
    commit = f"{_short_commit(job.target.commit)} " if with_commit else ""
    is_whole_check = job.check.name and not job.check.arguments
    prefix = (
        f"evidence: {commit}{job.check.name if is_whole_check else record_text.label(receipt)}  "
    )
    if result.run is None and receipt.result != Result.PASS:
        log = Hint(record_text.log_command(receipt), "another command has just run it; its log")
        return [_finished_line(prefix, result), hint_line(log)]
    if result.run is None:
        return [_skipped_line(prefix, result, offers_force)]
    lines = [_finished_line(prefix, result), *_gate_warnings(result)]
    if receipt.result == Result.VOID:
        lines.append(hint_line(_void_hint(result)))
    if receipt.result == Result.FAIL:
        lines += older_files_lines(result)
    if result.run.hint:
        lines.append(hint_line(result.run.hint))
    if error := result.run.storage_error:
        cause, hint = describe_error(error)
        lines.append(warning_line(f"the logs and outputs were not stored: {cause}"))
        lines += [hint_line(hint)] if hint else []
    return lines


def closing_lines(
    repo: Repository, summary: RunSummary, with_commit: bool = False, staged: bool = False
) -> list[Line]:
    """Return the errors, warnings and hints that follow the runs on one tree.

    `staged` says that the tree is the index's.
    """
    lines = _not_run_lines(summary, with_commit) + not_started_lines(summary, with_commit)
    if not (results := summary.results):
        return lines
    lines += _tally_lines(results) + lockout_lines(results[-1].job.target.policy)
    if len({result.job.target.tree for result in results}) > 1:
        lines.append(warning_line("the tree changed between checks, so no commit has all of these"))
    for_copies = _clean_copy_hints(repo, results, staged)
    hints = [_created_files_hint(results), *for_copies, _stanza_hint(results), _tree_hint(results)]
    return [*lines, *(hint_line(hint) for hint in hints if hint)]


def ratchet_lines(verdict: Verdict, results: Sequence[JobResult]) -> list[Line]:
    """Warn about each check that the gate refuses because too few tests passed."""
    lines = [
        warning_line(f"the gate still refuses {check.name}: {describe_shortfall(shortfall)}")
        for check in verdict.checks
        if (shortfall := check.ratchet_shortfall) and check.refuses
    ]
    short = {check.name for check in verdict.checks if check.ratchet_shortfall and check.refuses}
    for result in results:
        if result.job.check.name in short and result.receipt.result == Result.PASS:
            lines += older_files_lines(result)
    return [*lines, hint_line(Hint(evidence("status")))] if lines else []


def range_lines(repo: Repository, summary: RunSummary, resumes: bool) -> list[Line]:
    """Summarize a range. `resumes` says whether repeating the command skips what has passed."""
    results = summary.results
    commits = pluralize(len({result.job.target.commit for result in results}), "commit")
    run_count = sum(result.run is not None for result in results)
    tally = f"{commits}: {pluralize(run_count, 'run')}, {len(results) - run_count} reused"
    without_pass = dict.fromkeys(
        _short_commit(result.job.target.commit)
        for result in results
        if result.receipt.result != Result.PASS
    )
    lines = _not_run_lines(summary, with_commit=True) + not_started_lines(summary, with_commit=True)
    if without_pass:
        names = join_truncated(list(without_pass), 10)
        lines.append(HighlightedLine(f"evidence: {tally}; ", "no pass", f" for {names}"))
    elif summary.passed:
        lines.append(HighlightedLine(f"evidence: {tally}; all ", "pass"))
    if not (summary.is_complete or summary.not_run):
        lines.append(f"evidence: stopped after {tally}")
        if resumes:
            lines.append(hint_line(Hint(advice="the same command goes on from there")))
    of_first = next(filter(None, (_clean_copy_hints(repo, [result]) for result in results)), [])
    return [*lines, *map(hint_line, of_first)]


def run_document(summary: RunSummary) -> dict[str, Any]:
    """Return the output of `run --json`."""
    receipts = dict.fromkeys(result.receipt for result in summary.results)
    return {
        "commit": summary.target.commit and summary.target.commit.id,
        "tree": summary.target.tree,
        "passed": summary.passed,
        "checks": [
            {
                "name": result.receipt.check
                if result.job.check.arguments
                else result.job.check.name,
                "commit": result.job.target.commit and result.job.target.commit.id,
                "result": result.receipt.result,
                "state": result.evidence.verdict.state,
                "skipped": result.run is None,
                "receipt": result.receipt.id,
                "why": _why(result),
            }
            for result in summary.results
        ],
        "receipts": [record_json(receipt) for receipt in receipts],
        "not_run": [
            {"commit": commit and commit.id, "why": error.message}
            for commit, error in summary.not_run
        ],
        "not_started": [
            {
                "name": entry.job.check.name,
                "commit": entry.job.target.commit and entry.job.target.commit.id,
                "needs": entry.need,
                "why": entry.why,
            }
            for entry in summary.not_started
        ],
    }


def _why(result: JobResult) -> str | None:
    if result.run:
        return result.why
    return why_reused(result) if result.receipt.result == Result.PASS else "it has just run"


def reused_lines(reused: Sequence[JobResult], offers_force: bool) -> list[Line]:
    """Describe the skipped jobs: each, or only their number if there are many."""
    if len(reused) <= MANY_CHECKS:
        return [line for result in reused for line in result_lines(result, False, offers_force)]
    why = "they have passed, and nothing that they depend on has changed"
    listing = "; --dry-run lists them" if offers_force else ""
    return [
        HighlightedLine(f"evidence: {len(reused)} checks  ", "pass", f"  skipped: {why}{listing}")
    ]


def _tally_lines(results: Sequence[JobResult]) -> list[Line]:
    """Sum up many checks, since the line of one that failed may be far above."""
    run_count = sum(result.run is not None for result in results)
    if len(results) <= MANY_CHECKS or not run_count:
        return []
    tally = f"evidence: {len(results)} checks: {run_count} ran, {len(results) - run_count} reused; "
    if names := [str(r.job.check.name) for r in results if r.receipt.result != Result.PASS]:
        return [HighlightedLine(tally, "no pass", f" for {join_truncated(names, 10)}")]
    return [HighlightedLine(f"{tally}all ", "pass")]


def not_started_lines(summary: RunSummary, with_commit: bool = False) -> list[Line]:
    """Name the checks that a need held back, or --fail-fast. Of many, only the first few."""
    entries = summary.not_started
    shown = entries[:MAX_ERRORS_SHOWN] if with_commit or len(entries) > MANY_CHECKS else entries
    lines: list[Line] = []
    for entry in shown:
        commit = f"{_short_commit(entry.job.target.commit)} " if with_commit else ""
        name = entry.job.check.name or format_command(entry.job.check.run)
        lines.append(
            HighlightedLine(f"evidence: {commit}{name}  ", "not started", f"  {entry.why}")
        )
    if more := len(entries) - len(shown):
        lines.append(f"evidence: and {more} more did not start")
    return lines


def _skipped_line(prefix: str, result: JobResult, offers_force: bool) -> Line:
    reason, state = why_reused(result), result.evidence.verdict.state
    if result.job.is_implied:
        reason += ", and its outputs are in place"
    elif offers_force:
        reason += "; --force runs it again"
    return HighlightedLine(prefix, state, f"  skipped: {reason}")


def _finished_line(prefix: str, result: JobResult) -> Line:
    receipt, verdict = result.receipt, result.evidence.verdict
    is_flaky = receipt.result == Result.PASS and verdict.state == CheckState.FLAKY
    details = [
        record_text.format_duration(receipt),
        receipt.short_id,
        record_text.format_test_counts(receipt),
        record_text.failure_cause(receipt),
    ]
    if is_flaky:
        details.append(f"passed, after {pluralize(len(verdict.failures), 'failure')} on this tree")
    details += record_text.partial_checkout_caveats(receipt)
    state = CheckState.FLAKY if is_flaky else receipt.result
    return HighlightedLine(prefix, state, "  " + "  ".join(filter(None, details)))


def _gate_warnings(result: JobResult) -> list[Line]:
    """Warn if other runs disagree with this one, or if the gate will not accept its pass."""
    receipt, job_evidence = result.receipt, result.evidence
    passed = receipt.result == Result.PASS
    lines: list[Line] = []
    receipts = without_experiments(job_evidence.receipts)
    if receipt.is_finished and (warning := disagreement(receipts, job_evidence.trust)):
        lines.append(warning_line(warning))
    if result.signing_error:
        lines += signing_failure_lines(result.signing_error)
    elif result.job.check.arguments:
        return lines  # the gate never looks at it
    elif passed and receipt in job_evidence.verdict.untrusted:
        commit = result.job.target.commit if receipt.clean_copy else None
        lines += objection_lines(job_evidence.trust.objection(receipt), commit)
    elif passed and job_evidence.verdict.refuses and not receipt.is_set_aside:
        lines.append(warning_line(f"the gate still refuses this check: {_refusal_reason(result)}"))
        if record_text.unresolved_cause(job_evidence.verdict.failures, [receipt]):
            lines.append(hint_line(Hint(advice=RUN_ALL_TESTS)))
    return lines


def _refusal_reason(result: JobResult) -> str:
    """Return why the gate refuses a check that has just passed."""
    verdict, trust = result.evidence.verdict, result.evidence.trust
    if verdict.state == CheckState.FLAKY:
        return 'the policy has flaky = "refuse"'
    if not verdict.failures:
        return f"it is isolated, and {record_text.isolation_problem(result.receipt)}"
    if cause := record_text.unresolved_cause(verdict.failures, [result.receipt]):
        return cause
    failure = verdict.failures[-1]
    in_copy = ", in a clean copy" if failure.clean_copy else ""
    return f"the failure {failure.short_id} (class {trust.host_class(failure)}{in_copy}) stands"


def _not_run_lines(summary: RunSummary, with_commit: bool = False) -> list[Line]:
    lines: list[Line] = []
    for commit, error in summary.not_run[:MAX_ERRORS_SHOWN]:
        if with_commit:
            lines.append(f"evidence: {_short_commit(commit)} was not run")
        lines += error_lines(error)
    if others := [_short_commit(commit) for commit, _ in summary.not_run[MAX_ERRORS_SHOWN:]]:
        lines.append(f"evidence: nor could these run: {join_truncated(others)}")
    return lines


def _short_commit(commit: Commit | None) -> str:
    return commit.id[:7] if commit else "no commit"


def _created_files_hint(results: Sequence[JobResult]) -> Hint | None:
    created = [path for result in results if result.run for path in result.run.created]
    if not created:
        return None
    rules = join_truncated(ignore_rules(created))
    return Hint(
        advice=f"add to .gitignore what the run left, or the next run will test it: {rules}"
    )


def _stanza_hint(results: Sequence[JobResult]) -> Hint | None:
    """Return a hint if a stanza's checks are trusted to use nothing outside their own folders."""
    in_worktree = (r.job.check for r in results if r.run and not r.receipt.clean_copy)
    if stanza := next((c.stanza for c in in_worktree if c.stanza and c.inputs == (".",)), None):
        return Hint(
            advice=f"add isolate = true to checks.{stanza}: in the worktree reads are not observed,"
            " so a change in one folder will not rerun the check of another that uses it"
        )
    return None


def _tree_hint(results: Sequence[JobResult]) -> Hint | None:
    """Return a hint if the last run does not count for a commit yet, or its tree has secrets."""
    last = results[-1]
    target = last.job.target
    if narrower := next((r.job.check for r in results if r.job.check.arguments), None):
        advice = "a run with arguments does not count for the gate; the whole check does"
        commit = (
            target.commit.id
            if target.commit and last.receipt.clean_copy and not target.dirty
            else None
        )
        return Hint(run_command([narrower.name], commit), advice)
    if last.job.check.name is None and target.policy.checks:
        return Hint(run_command(), "only the policy's checks count for the gate")
    if secret_files := [path for path in target.uncommitted if is_secret_file(path)]:
        names = join_truncated(secret_files)
        return Hint(advice=f"this tree holds what looks secret, and is best ignored: {names}")
    if last.receipt.result == Result.PASS and target.uncommitted:
        changes = f"uncommitted changes to {join_truncated(target.uncommitted)}"
        all_have_inputs = all(result.job.check.is_narrowed for result in results)
        to_commit = "those that its checks depend on" if all_have_inputs else "exactly that"
        return Hint(advice=f"this tree has {changes}; it counts once you commit {to_commit}")
    return None


def _clean_copy_hints(
    repo: Repository, results: Sequence[JobResult], staged: bool = False
) -> list[Hint]:
    hints = (hint for r in results for hint in (_clean_copy_hint(repo, r), _fresh_hint(r, staged)))
    return list(dict.fromkeys(filter(None, hints)))


def _fresh_hint(result: JobResult, staged: bool) -> Hint | None:
    """Return a hint for a failure that the folders kept from earlier runs may have caused."""
    receipt, target = result.receipt, result.job.target
    if not (receipt.kept_folders and (receipt.result == Result.FAIL or receipt.setup_failed)):
        return None
    return fresh_hint(receipt, None if target.dirty else target.commit, staged)


def _clean_copy_hint(repo: Repository, result: JobResult) -> Hint | None:
    """Return a hint for a run that may have gone wrong only because it ran in a clean copy."""
    receipt, check = result.receipt, result.job.check
    if not receipt.clean_copy or receipt.result in (Result.PASS, Result.VOID):
        return None
    if receipt.setup_failed:
        return Hint(evidence("cat", receipt.short_id, "setup"), "its log")
    if receipt.lacked_command and receipt.host.alias:
        return Hint(
            advice="it must be on the PATH of a non-interactive login there,"
            " or installed by `setup`"
        )
    has_other_cause = receipt.result == Result.UNFINISHED and not receipt.lacked_command
    if check.has_setup or has_other_cause or not check.name:
        return None
    if has_passed_in_a_copy(repo, result.job):
        return None
    return setup_hint(repo, result.job.target.tree, check)


def _void_hint(result: JobResult) -> Hint:
    receipt = result.receipt
    if tracked_outputs := [path for path in receipt.changed_paths if path in receipt.artifacts]:
        untrack = git("rm", "--cached", "--", *tracked_outputs)
        return Hint(untrack, "a check's own output must not be tracked")
    if receipt.clean_copy:
        return Hint(advice="commit what the check or its setup changes")
    return Hint(advice="run it again on the tree as it is now")
