"""What `run` prints when a build tool left its earlier reports or outputs in place.

Gradle and make skip a task that they hold to be up to date. Its files never count, since nothing
shows which tree they were made from.
"""

import os

from git_evidence.model.hints import Hint, git, run_command
from git_evidence.model.phrases import join_truncated, pluralize
from git_evidence.model.record_parts import Result
from git_evidence.run.job_runs import JobResult
from git_evidence.system.terminal import Line, hint_line, warning_line

ALWAYS_REPORT = (
    "to keep this from recurring, have the command always write them; for Gradle,"
    " put `cleanTest` before `test`"
)
ALWAYS_BUILD = (
    "if the build was up to date, delete its outputs and run it again, or have it always write"
    " them, as `make -B` and Gradle's `--rerun-tasks` do"
)


def older_files_lines(result: JobResult) -> list[Line]:
    """Return the way to have them written again, for a run that may lack only those files."""
    receipt = result.receipt
    if not result.run or receipt.exit_code != 0 or (receipt.tests and receipt.tests.failures):
        return []
    older = result.run.older
    lines: list[Line] = []
    if older.reports:
        reports = f"{pluralize(len(older.reports), 'report')} from before this run"
        lines += [
            warning_line(f"{reports} did not count: {join_truncated(older.reports)}"),
            hint_line(_delete_hint(result, older.are_all_reports)),
            hint_line(Hint(advice=ALWAYS_REPORT)),
        ]
    return [*lines, hint_line(Hint(advice=ALWAYS_BUILD))] if older.lacks_outputs else lines


def _delete_hint(result: JobResult, are_all_reports: bool) -> Hint:
    """Return the hint to delete the reports, with a command if that would delete nothing else."""
    check, receipt = result.job.check, result.receipt
    included, excluded = check.file_patterns(check.junit)
    advice = "if the runner skipped tests that were up to date, delete the reports and run it again"
    if receipt.clean_copy or excluded or not are_all_reports or any(map(os.path.isabs, included)):
        return Hint(advice=advice)
    delete = git("clean", "-fqx", "--", *(f":(top,glob){pattern}" for pattern in included))
    force = ["--force"] if receipt.result == Result.PASS else []
    return Hint(
        delete.then(run_command([check.name], options=force) if check.name else None), advice
    )
