"""Runs jobs in clean copies, here or on another host."""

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
from git_evidence.run.pool import Worker, run_in_parallel
from git_evidence.run.reporter import Reporter, RunSummary
from git_evidence.run.sites.base import Console
from git_evidence.run.sites.local import InCopy
from git_evidence.run.step import JobResult, run_job
from git_evidence.system.scratch import scratch_folder


def run_in_copies(
    repo: Repository,
    jobs: Sequence[Job],
    at_once: int,
    options: RunOptions,
    reporter: Reporter,
) -> RunSummary:
    """Each worker has one copy, which is swept and filled anew for each job."""
    shared = [path for job in jobs for path in job.check.products if os.path.isabs(path)]
    if shared and at_once > 1:
        reporter.warn(f"every run writes {shared[0]}, so they take turns")
        at_once = 1
    reporter.expect(len(jobs))
    hire = partial(_worker, options, reporter, at_once == len(jobs) == 1)
    results = run_in_parallel(repo, jobs, at_once, hire)
    steps = [result for result in results if isinstance(result, JobResult)]
    errors = {
        (job.target.commit, result.message): (job.target.commit, result)
        for job, result in zip(jobs, results, strict=True)
        if isinstance(result, EvidenceError)
    }
    return RunSummary(jobs[-1].target, steps, list(errors.values()), len(steps) == len(jobs))


@contextmanager
def _worker(
    options: RunOptions, reporter: Reporter, is_alone: bool, repo: Repository
) -> Iterator[Worker]:
    root = repo.root if repo.has_worktree else None
    with scratch_folder() as scratch:
        if root and Path(scratch).is_relative_to(root):
            raise EvidenceError(
                "temporary files go inside the worktree, where a copy would see the files above it",
                Hint(advice="set TMPDIR to a folder outside it"),
            )
        # Some tools take a project's name from its folder.
        folder = os.path.join(scratch, "copy", os.path.basename(root or "") or "repository")
        os.makedirs(folder)
        os.mkdir(state := os.path.join(scratch, "state"))
        ours = _around(folder)
        with CleanCopy(repo, folder, state, root) as checkout:
            reads_stdin = is_alone and not options.is_experiment
            here = InCopy(checkout, state, reads_stdin, goes_first=options.is_experiment)

            def work(job: Job, console: Console) -> JobResult:
                for path in _around(folder) - ours:  # such as ../build
                    checkout.discard(str(path))
                checkout.fill(job.target.tree, job.target.commit)
                _stay_inside(folder, job)
                if options.is_experiment:  # no frozen file may lie in it
                    os.makedirs(os.path.join(folder, job.check.dir), exist_ok=True)
                if host := options.host:
                    from git_evidence.run.sites.host import on_host

                    with on_host(host, checkout, job.check, state, console) as there:
                        return run_job(repo, there, job, options, console)
                with here.processes:
                    return run_job(repo, here, job, options, console)

            yield lambda job: reporter.run_job(partial(work, job))


def _around(folder: str) -> set[Path]:
    return {path for above in Path(folder).parents[:2] for path in above.iterdir()}


def _stay_inside(folder: str, job: Job) -> None:
    """A link in the tree must not take the check, or its products, out of the copy."""
    for path in (job.check.dir, *job.check.products):
        if not os.path.isabs(path) and not Path(folder, path).resolve().is_relative_to(folder):
            raise EvidenceError(
                f"{path} leads outside the clean copy",
                Hint(advice="use a path inside it that crosses no link"),
            )
