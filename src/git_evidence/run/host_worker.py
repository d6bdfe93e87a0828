"""Runs jobs on another host, where a check and all that it needs share one copy."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from git_evidence.git.repository import Repository
from git_evidence.model.records import Receipt
from git_evidence.run.copy_folder import CopyFolder, open_temporary_copy
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, run_job
from git_evidence.run.live_output import STDERR
from git_evidence.run.needs import job_key, needed_keys
from git_evidence.run.reporter import Reporter
from git_evidence.run.sites.base import Console
from git_evidence.run.sites.host import HostSite, open_host_site


def chains_for_host(group: Sequence[Job]) -> list[list[Job]]:
    """Split a group into chains, each of one job after all that it needs, for a copy each.

    Nothing is removed between the runs of a chain. A needed check may thus see the files of
    another that it does not need, and if it was asked for too, it gets a chain of its own.
    """
    by_key = {job_key(job): job for job in group}
    chains: list[list[Job]] = []
    for last in reversed(group):
        if last.is_implied or any(last in chain for chain in chains):
            continue
        jobs = [*(by_key[key] for key in needed_keys(last)), last]
        chain = [
            job._replace(sees_other_files=len(needed_keys(job)) < place)
            for place, job in enumerate(jobs)
        ]
        chains.insert(0, chain)
    return chains


class HostWorker(ExitStack):
    """Runs one chain after another on a host. Use it in a `with` block, on one thread."""

    def __init__(self, repo: Repository, options: RunOptions, reporter: Reporter) -> None:
        super().__init__()
        self._repo = repo
        self._options = options
        self._reporter = reporter
        self._copy: CopyFolder | None = None
        self._site: HostSite | None = None
        self._connection = ExitStack()

    def run(self, job: Job, later: Sequence[Job] = ()) -> JobResult:
        """Run the job. If jobs of its chain come `later`, the copy on the host stays for them."""
        return self._reporter.run_job(partial(self._run, job, bool(later)))

    def provide(
        self, job: Job, write_outputs: Callable[[str], Receipt | None], later: Sequence[Job] = ()
    ) -> bool:
        """Return False: a run on a host is asked for to see what that host does."""
        return False

    def end_group(self) -> None:
        """Remove the copy on the host, and disconnect."""
        self._site = None
        self._connection.close()

    def _run(self, job: Job, stays: bool, console: Console) -> JobResult:
        if not self._copy:
            self._copy = self.enter_context(open_temporary_copy(self._repo))
            self.push(self._connection)
        if self._site:
            self._copy.check_paths(job.check)
            self._site.forget_downloads()
        else:
            self._copy.fill(job)
            self._copy.check_paths(job.check, makes_dir=self._options.is_experiment)
            # A job's own console may be a buffer that is closed when the job ends.
            lasting = Console(STDERR, STDERR, self._reporter.warn) if stays else console
            self._site = self._connect(self._copy, job, lasting)
        result = run_job(self._repo, self._site, job, self._options, console)
        if not stays:
            self.end_group()
        return result

    def _connect(self, copy: CopyFolder, job: Job, console: Console) -> HostSite:
        alias = self._options.host or ""
        site = open_host_site(alias, copy.checkout, job.check, copy.temp_dir, console)
        return self._connection.enter_context(site)
