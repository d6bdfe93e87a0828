"""Words for why a pass is reused, and what `run --dry-run` prints."""

from collections.abc import Sequence
from typing import Any

from git_evidence.explain.record_text import format_age
from git_evidence.model.phrases import format_command, pluralize
from git_evidence.run.job_runs import JobResult
from git_evidence.run.reporter import PlannedJob, RunSummary
from git_evidence.system.terminal import Line


def why_reused(result: JobResult) -> str:
    receipt = result.receipt
    where = "this tree" if receipt.tree == result.job.target.tree else "the same inputs"
    reason = f"it passed on {where} {format_age(receipt)} ({receipt.short_id})"
    if receipt.tree != result.job.target.tree and receipt.reads and receipt.reads.digest:
        return f"{reason}, and nothing else that it read has changed"
    return reason


def planned_reuse(result: JobResult) -> PlannedJob:
    return PlannedJob(result.job, False, why_reused(result), result.receipt)


def plan_lines(planned: Sequence[PlannedJob], with_commit: bool) -> list[Line]:
    labels = [_label(entry, with_commit) for entry in planned]
    width, run_count = max(map(len, labels), default=0), sum(e.will_run for e in planned)
    rows: list[Line] = [
        f"{label:<{width}}  {'run  ' if entry.will_run else 'reuse'}  {entry.why}"
        for label, entry in zip(labels, planned, strict=True)
    ]
    tally = f"{run_count} to run, {len(planned) - run_count} to reuse"
    return [*rows, f"{pluralize(len(planned), 'check')}: {tally}"]


def _label(entry: PlannedJob, with_commit: bool) -> str:
    commit, check = entry.job.target.commit, entry.job.check
    name = check.label or format_command(check.run)
    return f"{commit.id[:7]} {name}" if with_commit and commit else name


def plan_document(summary: RunSummary) -> dict[str, Any]:
    """Return the output of `run --dry-run --json`."""
    return {
        "commit": summary.target.commit and summary.target.commit.id,
        "tree": summary.target.tree,
        "dry_run": True,
        "checks": [
            {
                "name": entry.job.check.label,
                "commit": entry.job.target.commit and entry.job.target.commit.id,
                "skipped": not entry.will_run,
                "receipt": entry.receipt and entry.receipt.id,
                "why": entry.why,
            }
            for entry in summary.planned
        ],
    }
