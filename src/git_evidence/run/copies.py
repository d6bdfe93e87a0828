"""Runs jobs in clean copies, on this machine or on another host."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from git_evidence.git.checkout import CleanCopy
from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.hints import Hint
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, run_job
from git_evidence.run.pool import Worker, run_in_parallel
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.sites.base import Console
from git_evidence.run.sites.host import open_host_site
from git_evidence.run.sites.local import CopySite
from git_evidence.system.scratch import scratch_folder


def run_in_copies(
    repo: Repository, jobs: Sequence[Job], at_once: int, options: RunOptions, reporter: Reporter
) -> RunSummary:
    """Run the jobs, up to `at_once` at a time.

    Each worker has one copy, which is cleaned and checked out again for each of its jobs.
    """
    shared_paths = [path for job in jobs for path in job.check.products if os.path.isabs(path)]
    if shared_paths and at_once > 1:
        reporter.warn(f"every run writes {shared_paths[0]}, so they take turns")
        at_once = 1
    reporter.expect(len(jobs))
    reads_stdin = at_once == len(jobs) == 1 and not options.is_experiment
    open_worker = partial(_open_worker, options, reporter, reads_stdin)
    outcomes = run_in_parallel(repo, jobs, at_once, open_worker)
    results = [outcome for outcome in outcomes if isinstance(outcome, JobResult)]
    errors = {  # an error that stops several checks of one commit is reported once
        (job.target.commit, outcome.message): (job.target.commit, outcome)
        for job, outcome in zip(jobs, outcomes, strict=True)
        if isinstance(outcome, EvidenceError)
    }
    return RunSummary(jobs[-1].target, results, list(errors.values()), len(results) == len(jobs))


@contextmanager
def _open_worker(
    options: RunOptions, reporter: Reporter, reads_stdin: bool, repo: Repository
) -> Iterator[Worker]:
    """Make a temporary clean copy, and yield a function that runs one job in it."""
    worktree = repo.root if repo.has_worktree else None
    with scratch_folder() as scratch:
        if worktree and Path(scratch).is_relative_to(worktree):
            raise EvidenceError(
                "temporary files go inside the worktree, where a copy would see the files above it",
                Hint(advice="set TMPDIR to a folder outside it"),
            )
        # Some tools take a project's name from its folder.
        folder = os.path.join(scratch, "copy", os.path.basename(worktree or "") or "repository")
        state_dir = os.path.join(scratch, "state")
        os.makedirs(folder)
        os.mkdir(state_dir)
        initial_entries = _entries_above(folder)
        with CleanCopy(repo, folder, state_dir, worktree) as checkout:
            local_site = CopySite(
                checkout, state_dir, reads_stdin, redirects_imports=options.is_experiment
            )

            def run_in_copy(job: Job, console: Console) -> JobResult:
                for leftover in _entries_above(folder) - initial_entries:  # such as ../build
                    checkout.discard(str(leftover))
                checkout.fill(job.target.tree, job.target.commit)
                _require_paths_inside(folder, job)
                if options.is_experiment:  # the frozen files may include none in this folder
                    os.makedirs(os.path.join(folder, job.check.dir), exist_ok=True)
                if alias := options.host:
                    with open_host_site(alias, checkout, job.check, state_dir, console) as site:
                        return run_job(repo, site, job, options, console)
                with local_site.processes:
                    return run_job(repo, local_site, job, options, console)

            yield lambda job: reporter.run_job(partial(run_in_copy, job))


def _entries_above(folder: str) -> set[Path]:
    """Return what the two folders above the copy hold. Both are temporary."""
    return {path for parent in Path(folder).parents[:2] for path in parent.iterdir()}


def _require_paths_inside(folder: str, job: Job) -> None:
    """Raise if a symbolic link takes the check's folder, reports or outputs out of the copy."""
    for path in (job.check.dir, *job.check.products):
        if not os.path.isabs(path) and not Path(folder, path).resolve().is_relative_to(folder):
            raise EvidenceError(
                f"{path} leads outside the clean copy",
                Hint(advice="use a path inside it that crosses no link"),
            )
