"""Runs one job after another in a copy, and gives each only what it may see there."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, is_disk_full
from git_evidence.model.keeping import changes_dependencies, keep_patterns
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.run.copy_folder import CopyFolder
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, run_job
from git_evidence.run.kept_folders import KeptFolders
from git_evidence.run.reporter import Reporter
from git_evidence.run.sites.base import Console
from git_evidence.run.sites.local import CopySite
from git_evidence.run.standing_copies import (
    remove_idle_copies_of_worktree,
    remove_standing_copy,
    take_standing_copy,
)
from git_evidence.runner.shell import command_line
from git_evidence.system.folders import merge_into, remove_path
from git_evidence.system.process import OutputSink, ProcessLifetime
from git_evidence.system.scratch import scratch_folder


class CopyWorker(ExitStack):
    """Takes a copy at its first job, and holds it until the `with` block ends.

    Jobs come in groups: jobs on one tree, each after those that it needs. With each job come the
    `later` jobs of its group. What a job makes reaches only the jobs of its group that need it.
    """

    def __init__(
        self, repo: Repository, options: RunOptions, reporter: Reporter, reads_stdin: bool
    ) -> None:
        super().__init__()
        self._repo = repo
        self._options = options
        self._reporter = reporter
        self._reads_stdin = reads_stdin
        # A replay must neither use kept folders, nor leave another's code in them.
        self._wants_standing_copy = not options.replays
        self._copy: _OpenCopy | None = None

    def run(self, job: Job, later: Sequence[Job] = ()) -> JobResult:
        return self._reporter.run_job(partial(self._run, job, later))

    def provide(
        self, job: Job, write_outputs: Callable[[str], bool], later: Sequence[Job] = ()
    ) -> bool:
        """Let `write_outputs` stand in for the job's command, and return whether it succeeded.

        It is called with the root of the copy, after the job's `setup`.
        """
        copy = self._prepare(job, later)
        copy.checkout.mark_in_use()
        is_written = copy.run_setup_silently(job.check) and write_outputs(copy.checkout.folder)
        changed, _ = copy.site.changes()
        copy.distrust_folders_if_manifest_changed(job.check)
        copy.last_passed = job if is_written and not changed else None
        return copy.last_passed is not None

    def end_group(self) -> None:
        if self._copy:
            self._copy.end_group()

    def _run(self, job: Job, later: Sequence[Job], console: Console) -> JobResult:
        repo, options = self._repo, self._options
        copy = self._prepare(job, later)
        try:
            with copy.site.processes:
                result = run_job(repo, copy.site, job, options, console)
            copy.last_passed = job if result.receipt.result == Result.PASS else None
            return result
        finally:
            copy.distrust_folders_if_manifest_changed(job.check)
            if not later:
                copy.end_group()

    def _prepare(self, job: Job, later: Sequence[Job]) -> "_OpenCopy":
        """Return the copy, ready for the job. One that fills the disk gives way to a temporary."""
        try:
            self._copy = self._copy or self._open_copy()
            self._copy.prepare(job, later)
            return self._copy
        except (EvidenceError, OSError) as error:
            if not (self._wants_standing_copy and is_disk_full(str(error))):
                raise
            has_lost_needs = self._copy is not None and bool(job.check.needs)
            remove_standing_copy(self._folder)
            self.close()
            self._wants_standing_copy, self._copy = False, None
            if has_lost_needs:
                raise
        self._reporter.warn("the disk of the cache folder is full, so a temporary copy is used")
        return self._prepare(job, later)

    def _open_copy(self) -> "_OpenCopy":
        self.close()
        repo, folder = self._repo, None
        if self._wants_standing_copy:
            if self._options.fresh:
                remove_idle_copies_of_worktree(repo)
            folder = self.enter_context(take_standing_copy(repo))
        self._wants_standing_copy = folder is not None
        self._folder = folder or self.enter_context(scratch_folder())
        place = self.enter_context(CopyFolder(repo, self._folder))
        return _OpenCopy(place, self._options, self._reads_stdin)


class _OpenCopy:
    """A copy that this process holds, with its kept folders and the files of the group's needs."""

    def __init__(self, place: CopyFolder, options: RunOptions, reads_stdin: bool) -> None:
        self._place = place
        self._options = options
        self.checkout = checkout = place.checkout
        processes = ProcessLifetime(hashlib.sha256(os.fsencode(checkout.folder)).hexdigest()[:16])
        if os.path.lexists(checkout.folder) and not checkout.is_intact:
            processes.end_survivors()
        self.site = CopySite(
            checkout, str(place.state_dir), processes, reads_stdin, options.is_experiment
        )
        self._kept = KeptFolders(checkout, place.state_dir, place.temp_dir)
        self.last_passed: Job | None = None  # the job whose files are in the copy, if it passed
        self._saved: dict[str | None, str] = {}  # by a needed check: a folder with what it made
        self._older_folders: list[str] | None = None  # those kept from before this group

    def prepare(self, job: Job, later: Sequence[Job]) -> None:
        """Leave in the copy only the job's tree, its kept folders, and what its needs made."""
        checkout, target = self.checkout, job.target
        if (checkout.tree, checkout.commit) != (target.tree, target.commit):
            self.end_group()
        last, self.last_passed = self.last_passed, None
        self._kept.move_aside()
        continues = last is not None and _has_all_needs(job, last) and checkout.is_intact
        if last and any(last.check.name in j.check.needs for j in [job, *later][continues:]):
            self._save_files_of(last)
        patterns = keep_patterns(job.check)
        if patterns and self._older_folders is None:
            self._kept.drop_if_outdated(job)
            self._older_folders = self._kept.paths()
        if not continues:
            self._place.fill(job)
            for name in job.check.needs:
                self._restore_files_of(name)
        self._move_kept_folders_back(job.check, patterns)
        self._place.check_paths(job.check, makes_dir=self._options.is_experiment)

    def run_setup_silently(self, check: Check) -> bool:
        """Run the check's `setup`, if it has one, and return whether that succeeded."""
        if not check.setup:
            return True
        argv, _ = command_line(check.setup, partial(self.site.succeeds, check))
        with open(os.devnull, "wb") as nowhere, self.site.processes:
            sink = OutputSink(nowhere.fileno(), lambda chunk: None)
            return self.site.execute(check, argv, (sink, sink), is_setup=True).exit_code == 0

    def distrust_folders_if_manifest_changed(self, check: Check) -> None:
        """After a run that rewrote a lock file, they may hold what the tree's does not list."""
        if changes_dependencies([check], self.site.changed_paths):
            self._kept.forget()

    def end_group(self) -> None:
        for folder in self._saved.values():
            remove_path(folder)
        self.last_passed, self._saved, self._older_folders = None, {}, None

    def _move_kept_folders_back(self, check: Check, patterns: Sequence[str]) -> None:
        older = self._older_folders or []
        moved = self._kept.move_back(patterns, to_drop=older if self._options.fresh else ())
        if self._options.fresh and self._older_folders:  # what is made in their place is new
            self._older_folders = older = sorted({*older} & {*self._kept.paths()})
        self._kept.remove_products(check, moved)
        self.site.keep_patterns = patterns
        self.site.kept_folders = [path for path in moved if path in older]

    def _save_files_of(self, job: Job) -> None:
        saved = self._saved[job.check.name] = f"{self._place.temp_dir}/{os.urandom(8).hex()}"
        os.mkdir(saved)
        for path in self.checkout.untracked_paths():
            os.makedirs(os.path.dirname(f"{saved}/{path}"), exist_ok=True)
            merge_into(f"{self.checkout.folder}/{path}", f"{saved}/{path}")

    def _restore_files_of(self, name: str) -> None:
        if saved := self._saved.get(name):
            merge_into(saved, self.checkout.folder)


def _has_all_needs(job: Job, last: Job) -> bool:
    """Return whether the copy, as `last` left it, has just what the job's needs made."""
    present = {last.check.name, *(check.name for check in last.check.needed_tables)}
    return last.check.name in job.check.needs and present.issuperset(job.check.needs)
