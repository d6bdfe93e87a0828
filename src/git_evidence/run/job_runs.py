"""Decides whether an earlier pass makes a job unnecessary, and otherwise runs the job."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from git_evidence.gate.decision import judge
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.record_parts import HostClass
from git_evidence.model.records import Receipt
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import (
    PASSING,
    CheckVerdict,
    failures_to_supersede,
    passes_in,
    without_experiments,
)
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.leftovers import file_failure_without_leftovers
from git_evidence.run.recording import RunRecorder, RunResult
from git_evidence.run.sites.base import Console, Site
from git_evidence.store.hint_memory import remember_run_hint
from git_evidence.store.local_records import created_locally
from git_evidence.store.notes import Notes, file_lines
from git_evidence.store.pending import current_notes
from git_evidence.system.identity import host_id
from git_evidence.system.signals import stop_signal
from git_evidence.team.signing import sign_records


class JobEvidence(NamedTuple):
    """The receipts of a job's check on its subject, and what the gate makes of them."""

    verdict: CheckVerdict  # by the receipts alone, as if the check were required
    receipts: list[Receipt]
    trust: Trust
    missing_from_commit: list[bytes]  # the lines of those receipts and of their signatures
    out_of_scope: list[Receipt]  # on its subject too, but they do not count for its tree

    @property
    def trusted_passes(self) -> list[Receipt]:
        passes = passes_in(without_experiments(self.receipts))
        return [receipt for receipt in passes if receipt not in self.verdict.untrusted]


class JobResult(NamedTuple):
    job: Job
    receipt: Receipt
    evidence: JobEvidence  # after the run
    run: RunResult | None = None  # None if an earlier pass was reused
    signing_error: EvidenceError | None = None
    why: str | None = None  # why it ran, if anyone asked


def evidence_for_job(repo: Repository, notes: Notes, job: Job) -> JobEvidence:
    return next(evidence_for_jobs(repo, notes, [job]))


def evidence_for_jobs(repo: Repository, notes: Notes, jobs: Iterable[Job]) -> Iterator[JobEvidence]:
    """Ask the gate about each job's check, once for all that follow each other on one target."""
    for (target, branch), group in groupby(jobs, key=lambda job: (job.target, job.default_branch)):
        checks = [job.check for job in group]
        verdict = judge(repo, notes, branch, target, only=checks, receipts_only=True)
        on_commit = set(notes.lines(target.commit.id if target.commit else None))
        unfiled: dict[str, list[bytes]] = {}  # by a receipt's id
        for record in (record for record in verdict.note.records if record.line not in on_commit):
            unfiled.setdefault(record.signs or record.id, []).append(record.line)
        for judged in verdict.checks:
            receipts = verdict.all_receipts_of(judged)
            missing = [line for receipt in receipts for line in unfiled.get(receipt.id, ())]
            left_out = verdict.out_of_scope.get(judged.name, ())
            others = [record for record in left_out if isinstance(record, Receipt)]
            yield JobEvidence(judged, receipts, verdict.trust, missing, others)


def accepted_passes(
    repo: Repository, evidence: JobEvidence, job: Job, host_class: HostClass, needs_clean_copy: bool
) -> list[JobResult]:
    """Return the earlier passes by which the gate does not need the job, newest first.

    While the check lacks witnesses, only this host's own pass will do, since a run here may be
    one of those witnesses.
    """
    passes = [r for r in evidence.trusted_passes if r.ran_isolated or not needs_clean_copy]
    if evidence.verdict.state not in PASSING or evidence.verdict.refuses or not passes:
        return []
    if evidence.verdict.missing_witnesses and not any(
        receipt.host.id == host_id() and receipt.host.host_class == host_class
        for receipt in created_locally(repo, passes)
    ):
        return []
    return [JobResult(job, receipt, evidence) for receipt in reversed(passes)]


def file_reused_receipts(repo: Repository, reused: Sequence[JobResult]) -> None:
    """Copy reused receipts to their jobs' commits, for `git log --notes=evidence` to show."""
    lines: dict[str, list[bytes]] = {}
    for result in reused:
        if (commit := result.job.target.commit) and not result.job.target.dirty:
            lines.setdefault(commit.id, []).extend(result.evidence.missing_from_commit)
    file_lines(repo, lines)


def run_job(
    repo: Repository, site: Site, job: Job, options: RunOptions, console: Console
) -> JobResult:
    """Run the job, store its receipt, and sign that if signing is on."""
    should_sign = signing_enabled(repo)  # read first, so that a wrong setting stops the run
    before = evidence_for_job(repo, current_notes(repo), job)
    failures = failures_to_supersede(
        before.receipts, options.host_class, before.trust, site.clean_copy
    )
    if job.check.arguments:  # a narrower run supersedes nothing
        failures = []
    on_subject = [*before.receipts, *before.out_of_scope]
    run = RunRecorder(repo, site, job, options, console, on_subject).record(failures)
    if not options.is_recorded:
        return JobResult(job, run.receipt, before, run)
    if run.hint and not site.clean_copy:
        remember_run_hint(repo, run.receipt, run.hint)
    receipts = [run.receipt, *file_failure_without_leftovers(repo, job, run.receipt)]
    signing_error = sign_records(repo, receipts) if should_sign and not stop_signal() else None
    after = evidence_for_job(repo, current_notes(repo), job)
    return JobResult(job, run.receipt, after, run, signing_error)
