"""Collects what the checks with `inputs` read in one copy, and adds it up over their runs.

A tool whose cache is warm does not open the files that it opened to fill it. So each check's
accesses are kept beside the copy's kept folders, and last until the copy is removed.
"""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from git_evidence.git.read_observer import Accesses, ReadObserver
from git_evidence.model.record_parts import Reads
from git_evidence.model.records import Receipt
from git_evidence.run.copy_folder import CopyFolder
from git_evidence.run.job import Job
from git_evidence.run.read_paths import reads_outside_inputs
from git_evidence.system.checked_json import read_checked_json, write_checked_json
from git_evidence.system.folders import ensure_folder, remove_path, remove_unless_file

FORGET_ADVICE = " (run --fresh forgets that)"
NOT_STARTED = Reads(unobserved="it did not start")


class CopyReads:
    """For each job, call `expect`, `start` before each command, and `finish` after the last."""

    def __init__(self, place: CopyFolder) -> None:
        self._objects = place.checkout.source.objects
        self._observer = ReadObserver(place.checkout, place.temp_dir)
        self._folder = place.state_dir / "reads"
        self._job: Job | None = None
        self._needs: Sequence[Receipt] = ()
        self._has_started = False

    def may_have_lost_reads(self, job: Job) -> bool:
        """Return whether a run of the job's check may have filled a cache and left no record."""
        if not job.is_observed:
            return False
        saved, marker = self._files_of(job)
        return os.path.lexists(marker) or (os.path.lexists(saved) and not _load(saved))

    def expect(self, job: Job, needs: Sequence[Receipt]) -> None:
        """Take the next job, with the receipts of the checks that it needs."""
        self._job, self._needs, self._has_started = job if job.is_observed else None, needs, False

    def start(self) -> None:
        if self._has_started or not self._job:
            return
        self._has_started = True
        ensure_folder(str(self._folder))
        remove_path(marker := str(self._files_of(self._job)[1]))
        Path(marker).touch()
        self._observer.start()

    def finish(self) -> Reads:
        job, self._job = self._job, None
        if not (job and self._has_started):
            return NOT_STARTED
        saved, marker = self._files_of(job)
        earlier = _load(saved)
        own = self._observer.stop()
        accesses = own.plus(earlier or Accesses())
        with suppress(OSError):  # the marker then stays
            if accesses != earlier:
                write_checked_json(saved, [[*accesses.files], [*accesses.folders], *accesses[2:]])
            marker.unlink()
        if limit := _limit_of(own, "it") or _limit_of(accesses, "an earlier run", FORGET_ADVICE):
            return limit
        tree = job.target.tree
        return reads_outside_inputs(self._objects, job.check, tree, accesses, self._needs)

    def _files_of(self, job: Job) -> tuple[Path, Path]:
        """Return the file with a check's accesses, and the one that marks them as incomplete."""
        name = hashlib.sha256(os.fsencode(job.check.name or "")).hexdigest()[:16]
        return self._folder / name, self._folder / f"{name}.incomplete"


def _limit_of(accesses: Accesses, run: str, advice: str = "") -> Reads | None:
    """Return the reason why a run's accesses give no list of reads, if they do not."""
    if accesses.has_gaps:
        return Reads(unobserved=f"the system did not report all that {run} read{advice}")
    return (
        Reads(whole_tree=f"{run} opened the copy's .git{advice}") if accesses.opened_git else None
    )


def _load(file: Path) -> Accesses | None:
    remove_unless_file(str(file))
    if not (fields := read_checked_json(file)):
        return None
    files, folders, *flags = fields
    return Accesses(set(files), set(folders), *flags)
