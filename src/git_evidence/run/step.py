"""What becomes of one job: it is skipped, or it runs."""

from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.gate.signatures import signature_lookup
from git_evidence.git.repository import Repository
from git_evidence.git.settings import signing_enabled
from git_evidence.model.errors import EvidenceError
from git_evidence.model.note import parse_note
from git_evidence.model.records import Record
from git_evidence.model.trust import Trust
from git_evidence.model.verdict import (
    PASSING,
    CheckVerdict,
    failures_to_supersede,
    judge_check,
    records_of,
    without_experiments,
)
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.recording import RunRecorder, RunResult
from git_evidence.run.sites.base import Console, Site
from git_evidence.store.notes import Notes, file_lines
from git_evidence.store.pending import current_notes
from git_evidence.store.recent import created_locally
from git_evidence.system.identity import host_id
from git_evidence.system.signals import stop_signal


class JobEvidence(NamedTuple):
    """What the notes say of a job."""

    verdict: CheckVerdict  # by its receipts alone, as if it were required
    receipts: list[Record]
    trust: Trust
    unfiled: list[bytes]  # those receipts and their signatures, where the commit lacks them

    @property
    def counting(self) -> list[Record]:
        return [
            receipt
            for receipt in without_experiments(self.receipts)
            if receipt not in self.verdict.untrusted
        ]


class JobResult(NamedTuple):
    job: Job
    receipt: Record
    known: JobEvidence  # afterwards
    ran: RunResult | None = None  # None if it was skipped
    not_signed: EvidenceError | None = None


def look_up(repo: Repository, notes: Notes, job: Job) -> JobEvidence:
    commit = job.target.commit
    on_commit = notes.lines(commit.id if commit else None)
    filed = parse_note([*notes.lines(job.subject), *on_commit])
    trust = Trust(job.in_force.gate, signature_lookup(repo, job.in_force, filed.records))
    receipts = records_of(job.check, job.subject, filed.receipts)
    required = job.check if job.check.required else job.check._replace(required=True)
    verdict = judge_check(required, trust, receipts)
    ids, there = {receipt.id for receipt in receipts}, set(on_commit)
    lines = (r.line for r in filed.records if r.id in ids or r.signs in ids)
    return JobEvidence(verdict, receipts, trust, [line for line in lines if line not in there])


def skip(
    repo: Repository, notes: Notes, job: Job, host_class: str, clean: bool
) -> JobResult | None:
    """With `clean`, only for a pass in a clean copy."""
    known = look_up(repo, notes, job)
    passes = [r for r in known.counting if r.result == "pass" and (r.ran_isolated or not clean)]
    if known.verdict.state not in PASSING or known.verdict.refuses or not passes:
        return None
    if known.verdict.missing_witnesses and not any(
        receipt.text("host", "id") == host_id() and receipt.text("host", "class") == host_class
        for receipt in created_locally(repo, passes)
    ):
        return None  # this run may be a witness that it lacks
    return JobResult(job, passes[-1], known)


def file_on_their_commits(repo: Repository, skipped: Sequence[JobResult]) -> None:
    """So that `git log --notes=evidence` shows what a skipped check rests on."""
    lines: dict[str, list[bytes]] = {}
    for step in skipped:
        if (commit := step.job.target.commit) and not step.job.target.dirty:
            lines.setdefault(commit.id, []).extend(step.known.unfiled)
    file_lines(repo, lines)


def run_job(
    repo: Repository, site: Site, job: Job, options: RunOptions, console: Console
) -> JobResult:
    signing, not_signed = signing_enabled(repo), None
    known = look_up(repo, current_notes(repo), job)
    failures = failures_to_supersede(
        known.receipts, options.host_class, known.trust, site.clean_copy
    )
    ran = RunRecorder(repo, site, job, options, console).record(failures)
    if signing and not stop_signal():
        from git_evidence.team.signing import sign_records

        not_signed = sign_records(repo, [ran.receipt])
    return JobResult(job, ran.receipt, look_up(repo, current_notes(repo), job), ran, not_signed)
