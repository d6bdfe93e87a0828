"""Runs one job after another in a copy, and gives each only what it may see there."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError, is_disk_full
from git_evidence.model.hints import Hint
from git_evidence.model.keeping import keep_patterns
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import Result
from git_evidence.model.records import Receipt
from git_evidence.run.copy_folder import CopyFolder
from git_evidence.run.guarded_site import DISK_FULL, GuardedCopySite
from git_evidence.run.job import Job, RunOptions
from git_evidence.run.job_runs import JobResult, run_job
from git_evidence.run.kept_folders import KeptFolders
from git_evidence.run.reporter import Reporter
from git_evidence.run.sites.base import Console
from git_evidence.run.standing_copies import (
    remove_idle_copies_of_worktree,
    remove_standing_copy,
    take_standing_copy,
)
from git_evidence.runner.shell import command_line
from git_evidence.system.disk_space import is_full
from git_evidence.system.folders import merge_into, remove_path
from git_evidence.system.process import OutputSink, ProcessLifetime, end_marked
from git_evidence.system.scratch import scratch_folder
from git_evidence.system.signals import stop_signal

CACHE_IS_FULL = "the disk of the cache folder is full"


class CopyWorker(ExitStack):
    """Takes a copy at its first job, and holds it until the `with` block ends.

    Jobs come in groups: jobs on one tree, each after those that it needs. With each job come the
    `later` jobs of its group. What a job makes reaches only the jobs of its group that need it.

    A standing copy that is full or unusable is removed, and a temporary copy takes its place. The
    needed checks whose files went with it then run again.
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
        self._standing_folder: str | None = None
        self._warning: str | None = None  # for when the next copy is opened
        self._copy: _OpenCopy | None = None
        # The group's passed jobs by name: those whose files the copy has, and those that it lacks.
        self._passed: dict[str | None, Job] = {}
        self._lost: dict[str | None, Job] = {}
        self._receipts: dict[str | None, Receipt] = {}  # the last pass of each check

    def run(self, job: Job, later: Sequence[Job] = ()) -> JobResult:
        result = self._reporter.run_job(partial(self._run, job, later))
        # An ad-hoc command is not repeated, since it may have read its input.
        if self._drop_copy_after_fault() and job.check.name and not stop_signal():
            return self.run(job, later)
        return result

    def provide(
        self, job: Job, write_outputs: Callable[[str], Receipt | None], later: Sequence[Job] = ()
    ) -> bool:
        """Let `write_outputs` stand in for the job's command, and return whether it succeeded.

        It is called with the root of the copy, after the job's `setup`, and returns the pass whose
        outputs it wrote.
        """
        copy = self._prepare(job, later)
        is_set_up = copy.run_setup_silently(job.check)
        copy.checkout.mark_in_use()
        passed = write_outputs(copy.checkout.folder) if is_set_up else None
        changed, _ = copy.site.changes()
        copy.distrust_folders_if_manifest_changed(job)
        if passed and not changed:
            self._note_pass(copy, job, passed)
        self._drop_copy_after_fault()
        return bool(passed and not changed)

    def end_group(self) -> None:
        self._passed, self._lost = {}, {}
        if self._copy:
            self._copy.end_group()

    def _run(self, job: Job, later: Sequence[Job], console: Console) -> JobResult:
        repo, options = self._repo, self._options
        copy = self._prepare(job, later)
        try:
            with copy.site.processes:
                result = run_job(repo, copy.site, job, options, console)
            if result.receipt.result == Result.PASS:
                self._note_pass(copy, job, result.receipt)
            return result
        except (EvidenceError, OSError):  # as when the repository is on the same full disk
            self._drop_copy_after_fault()
            raise
        finally:
            copy.distrust_folders_if_manifest_changed(job)
            if not later:
                copy.end_group()

    def _note_pass(self, copy: "_OpenCopy", job: Job, receipt: Receipt) -> None:
        copy.last_passed = self._passed[job.check.name] = job
        self._receipts[job.check.name] = receipt
        self._lost.pop(job.check.name, None)

    def _prepare(self, job: Job, later: Sequence[Job]) -> "_OpenCopy":
        """Return a copy that is ready for the job."""
        self._rerun_lost_needs(job, later)
        try:
            self._copy = self._copy or self._open_copy()
            self._copy.prepare(job, later)
            needs = [self._receipts[name] for name in job.check.needs]
            self._copy.site.observed.expect(job, needs)
            return self._copy
        except (EvidenceError, OSError) as error:
            if not self._standing_folder:
                raise
            if is_disk_full(str(error)) or is_full(self._standing_folder):
                self._turn_to_temporary_copy(CACHE_IS_FULL)
            elif isinstance(error, OSError):
                cause = error.strerror or error
                self._turn_to_temporary_copy(f"the standing copy cannot be prepared ({cause})")
            else:
                raise
        return self._prepare(job, later)

    def _rerun_lost_needs(self, job: Job, later: Sequence[Job]) -> None:
        names = [check.name for check in job.check.needed_tables]
        while need := next((self._lost[name] for name in names if name in self._lost), None):
            others = [lost for lost in self._lost.values() if lost is not need]
            if self.run(need, [*others, job, *later]).receipt.result != Result.PASS:
                raise EvidenceError(
                    f"{job.check.name} needs {need.check.name}, which did not pass in a new copy",
                    Hint(advice="once that passes, run the command again"),
                )

    def _open_copy(self) -> "_OpenCopy":
        self.close()
        repo, self._standing_folder = self._repo, None
        if self._wants_standing_copy:
            if self._options.fresh:
                remove_idle_copies_of_worktree(repo)
            self._standing_folder = self.enter_context(take_standing_copy(repo))
        self._wants_standing_copy = self._standing_folder is not None
        if warning := self._warning:
            self._warning = None
            self._reporter.warn(warning)
        folder = self._standing_folder or self.enter_context(scratch_folder())
        place = self.enter_context(CopyFolder(repo, folder))
        return _OpenCopy(place, self._options, self._reads_stdin)

    def _drop_copy_after_fault(self) -> bool:
        """Drop the copy if its last command met a fault. Return whether another may do better."""
        if not (self._copy and (fault := self._copy.site.fault)):
            return False
        if self._standing_folder and fault == DISK_FULL:
            self._turn_to_temporary_copy(CACHE_IS_FULL)
            return True
        self._drop_copy()
        return False

    def _turn_to_temporary_copy(self, cause: str) -> None:
        self._drop_copy()
        self._wants_standing_copy = False
        self._warning = f"{cause}, so a temporary copy is used"

    def _drop_copy(self) -> None:
        """Remove the copy, with its kept folders, which may be half written."""
        if self._standing_folder:
            remove_standing_copy(self._standing_folder)
        self.close()
        self._standing_folder = self._copy = None
        self._passed, self._lost = {}, self._lost | self._passed


class _OpenCopy:
    """A copy that this process holds, with its kept folders and the files of the group's needs."""

    def __init__(self, place: CopyFolder, options: RunOptions, reads_stdin: bool) -> None:
        self._place = place
        self._options = options
        self.checkout = checkout = place.checkout
        processes = ProcessLifetime(hashlib.sha256(os.fsencode(checkout.folder)).hexdigest()[:16])
        if os.path.lexists(checkout.folder) and not checkout.is_intact:
            processes.end_survivors()
            for marker in checkout.fill_markers():
                end_marked(None, marker)
        self.site = GuardedCopySite(place, processes, reads_stdin, options.is_experiment)
        self._kept = KeptFolders(checkout, place.state_dir, place.temp_dir)
        self._written_before_kill = checkout.touched_by_unfinished_run()
        self.last_passed: Job | None = None  # the job whose files are in the copy, if it passed
        self._saved: dict[str | None, str] = {}  # by a needed check: a folder with what it made
        self._older_folders: list[str] | None = None  # those kept from before this group

    def prepare(self, job: Job, later: Sequence[Job]) -> None:
        """Leave in the copy only the job's tree, its kept folders, and what its needs made."""
        self.site.require_repository_in_place()
        checkout, target = self.checkout, job.target
        if (checkout.tree, checkout.commit) != (target.tree, target.commit):
            self.end_group()
        last, self.last_passed = self.last_passed, None
        self._kept.forget_if_manifest_among(job, self._written_before_kill)
        self._written_before_kill = []
        self._kept.move_aside()
        patterns = keep_patterns(job.check)
        may_have_lost_reads = self.site.observed.may_have_lost_reads
        if self._older_folders is None and any(map(may_have_lost_reads, [job, *later])):
            self._kept.forget()
        if patterns and self._older_folders is None:
            self._kept.drop_if_outdated(job)
            self._older_folders = self._kept.paths()
        continues = last is not None and _has_all_needs(job, last) and checkout.is_intact
        if last and any(last.check.name in j.check.needs for j in [job, *later][continues:]):
            self._save_files_of(last)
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
            process = self.site.execute(check, argv, (sink, sink), is_setup=True)
        self.site.reads()  # they add to those of the check's next run
        return process.exit_code == 0

    def distrust_folders_if_manifest_changed(self, job: Job) -> None:
        self._kept.forget_if_manifest_among(job, self.site.changed_paths)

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
