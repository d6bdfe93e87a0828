"""Reads what a run left: counts its reports, hashes its outputs, and stores the artifacts."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Check
from git_evidence.model.record_parts import (
    Artifact,
    FileHash,
    ReportCounts,
)
from git_evidence.run.sites.base import Site
from git_evidence.runner.capture import Capture
from git_evidence.runner.junit import ReportError, ReportTooLarge, read_report
from git_evidence.runner.products import ProductWatcher
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter

MIB = 1 << 20
LOG_LIMIT = 1 * MIB
FILE_LIMIT = 8 * MIB
RUN_LIMIT = 64 * MIB  # once a run has stored this much, further files are only hashed
CASES_LIMIT = 32 * MIB
FILES_STORED = 200
MAX_FILES = 10_000


class CollectedFiles(NamedTuple):
    problems: Sequence[str] = ()
    tests: ReportCounts | None = None
    outputs: Sequence[FileHash] = ()
    artifacts: Sequence[Artifact] = ()


class Collector:
    def __init__(self, repo: Repository, redactor: Redactor) -> None:
        self._repo = repo
        self._redactor = redactor
        self._reports = self._outputs = ProductWatcher("", [], any_change=False)
        self.stdout = Capture(LOG_LIMIT, redactor)
        self.stderr = Capture(LOG_LIMIT, redactor)
        self._logs = {"stdout": self.stdout, "stderr": self.stderr}
        self._cases = Capture(CASES_LIMIT, redactor)
        self._unread: set[str] = set()  # reports past the limit, which are not hashed either
        self.not_stored: EvidenceError | None = None
        #: The hash of the stored outcome of each test.
        self.outcomes: str | None = None

    def setup_log(self) -> Capture:
        return self._logs.setdefault("setup", Capture(LOG_LIMIT, self._redactor))

    def watch(self, site: Site, check: Check) -> None:
        """Just before the command, so that it can tell which files the command wrote."""
        self._reports = site.watch(check.from_root(check.junit), any_change=False)
        self._outputs = site.watch(check.from_root(check.outputs), any_change=True)

    def collect(self) -> CollectedFiles:
        reports, no_reports = self._reports.written()
        outputs, no_outputs = self._outputs.written()
        problems = [
            *(f"the report {pattern} was not written by this run" for pattern in no_reports),
            *(f"the output {pattern} was not written by this run" for pattern in no_outputs),
        ]
        if len(reports) + len(outputs) > MAX_FILES:
            problems.append(f"over {MAX_FILES} reports and outputs; declare an archive of them")
            reports, outputs = [], []
        tests = self._count(reports, problems)
        files = list(dict.fromkeys(p for p in reports + outputs if p not in self._unread))
        with ArtifactWriter(self._repo, len(files)) as writer:
            hashes, artifacts = self._store(writer, files, problems)
        listed = [FileHash(path=path, sha256=hashes[path]) for path in outputs if path in hashes]
        return CollectedFiles(problems, tests, listed, artifacts)

    def _count(self, reports: list[str], problems: list[str]) -> ReportCounts | None:
        total = None
        for path in reports:
            try:
                with open(os.path.join(self._reports.root, path), "rb") as file:
                    counts = read_report(file, lambda case: self._cases.feed(case.line))
                total = (total or ReportCounts()).plus(counts)
            except ReportError as error:
                problems.append(f"the report {path} {error}")
                if isinstance(error, ReportTooLarge):
                    self._unread.add(path)
            except OSError as error:
                problems.append(f"the report {path} cannot be read: {error.strerror}")
        return total

    def _store(
        self, writer: ArtifactWriter, files: list[str], problems: list[str]
    ) -> tuple[dict[str, str], list[Artifact]]:
        artifacts: list[Artifact] = []

        def store(name: str, capture: Capture, executable: bool = False) -> int:
            data, redacted, capped = capture.to_store()
            artifacts.append(
                Artifact(
                    name=name,
                    sha256=writer.add(data),
                    redacted=redacted,
                    capped=capped,
                    executable=executable,
                )
            )
            return len(data)

        stored = sum(store(name, capture) for name, capture in self._logs.items())
        is_whole = 0 < self._cases.size <= CASES_LIMIT and not problems
        outcomes = writer.add(self._cases.to_store().data) if is_whole else None
        hashes = {}
        for number, path in enumerate(files):
            capture = Capture(FILE_LIMIT, self._redactor)
            try:
                with open(os.path.join(self._reports.root, path), "rb") as file:
                    executable = bool(os.fstat(file.fileno()).st_mode & 0o100)
                    while chunk := file.read(MIB):
                        capture.feed(chunk)
            except OSError as error:
                problems.append(f"{path} cannot be read: {error.strerror}")
                continue
            hashes[path] = capture.sha256
            if number < FILES_STORED and stored < RUN_LIMIT:
                stored += store(f"./{path}" if path in self._logs else path, capture, executable)
        try:
            writer.commit()
        except EvidenceError as error:  # a receipt is whole without its artifacts
            self.not_stored = error
            return hashes, []
        self.outcomes = outcomes
        return hashes, artifacts
