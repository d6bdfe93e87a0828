"""Spares the run of a needed check, where the outputs of an earlier pass can stand in for it."""

import os
from collections.abc import Sequence

from git_evidence.git.objects import entry_at
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, accepted_passes, evidence_for_job
from git_evidence.run.restoring import restore
from git_evidence.run.skipping import SameTools, outputs_on_disk
from git_evidence.store.local_records import created_locally
from git_evidence.store.outputs import StoredOutput, stored_output
from git_evidence.store.pending import current_notes


def provide_outputs(
    repo: Repository, root: str, passes: Sequence[JobResult], dry_run: bool = False
) -> JobResult | None:
    """Return one of a job's passes whose outputs are in `root`, restoring them if need be.

    The outputs must be exactly those of the receipt: an older file beside them could decide the
    check that uses them. A check that declares none may leave any file, so it has no such pass.
    """
    if not (passes := [passed for passed in passes if passed.receipt.outputs]):
        return None
    check = passes[0].job.check
    on_disk = outputs_on_disk(root, check)
    if in_place := next((passed for passed in passes if passed.receipt.outputs == on_disk), None):
        return in_place
    if restorable := next((p for p in passes if _can_restore(repo, root, p, on_disk)), None):
        if dry_run:
            return restorable
        try:
            restore(repo, restorable.receipt, to=root, force=True)
        except (EvidenceError, OSError):
            return None
        if outputs_on_disk(root, check) == restorable.receipt.outputs:
            return restorable
    return None


def passes_for_a_copy(repo: Repository, job: Job, options: RunOptions) -> list[JobResult]:
    """Return the passes of a needed check whose outputs could stand in for a run in a copy."""
    must_run = options.host or options.replays or options.fresh
    if must_run or not (job.is_implied and job.check.outputs):
        return []
    has_same_tools, evidence = SameTools(repo), evidence_for_job(repo, current_notes(repo), job)
    return [
        passed
        for passed in accepted_passes(repo, evidence, job, options.host_class, True)
        if has_same_tools(job.check, passed.receipt) and _has_stored_outputs(repo, passed)
    ]


def _has_stored_outputs(repo: Repository, passed: JobResult) -> bool:
    """Return whether the pass has outputs, and they could be restored into a new copy."""
    receipt = passed.receipt
    return bool(receipt.outputs and created_locally(repo, [receipt])) and all(
        isinstance(stored_output(repo, receipt, path), StoredOutput) for path in receipt.outputs
    )


def _can_restore(
    repo: Repository, root: str, passed: JobResult, on_disk: dict[str, str | None]
) -> bool:
    """Return whether restoring leaves just what a run in `root` would.

    Another check will execute these files, so they must come from a run in this repository. A file
    that names the folder in which it was built would lead that check to the files there.
    """
    receipt, job = passed.receipt, passed.job
    if not (created_locally(repo, [receipt]) and on_disk.keys() <= receipt.outputs.keys()):
        return False
    root_then = receipt.cwd.removesuffix(f"/{job.check.dir}")
    has_moved = root_then != os.path.realpath(root)
    for path, digest in receipt.outputs.items():
        if on_disk.get(path) == digest:
            continue
        output = stored_output(repo, receipt, path)
        if not isinstance(output, StoredOutput) or entry_at(repo.objects, job.target.tree, path):
            return False
        if has_moved and os.fsencode(root_then) in output.data:
            return False
    return True
