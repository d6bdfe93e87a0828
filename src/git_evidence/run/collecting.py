"""Collects what a run produced: counts its reports, hashes its outputs and stores its artifacts."""

import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from git_evidence.git.repository import Repository
from git_evidence.model.cases import CaseResult, parse_cases, stored_test_name
from git_evidence.model.errors import EvidenceError
from git_evidence.model.policy import Check, FilePatterns
from git_evidence.model.record_parts import Artifact, FileHash, ReportCounts
from git_evidence.run.sites.base import Site
from git_evidence.runner.capture import Capture
from git_evidence.runner.junit import ReportError, ReportTooLarge, looks_like_report, read_report
from git_evidence.runner.products import ProductWatcher, find_files
from git_evidence.runner.redact import Redactor
from git_evidence.store.artifacts import ArtifactWriter

MIB = 1 << 20
MAX_LOG_BYTES = 1 * MIB  # a longer log is stored without its middle
MAX_FILE_BYTES = 8 * MIB  # likewise for a report or an output
MAX_OUTCOMES_BYTES = 32 * MIB  # a longer list of test outcomes is not stored
MAX_RUN_BYTES = 64 * MIB  # once a run has stored this much, further files are only hashed
MAX_STORED_FILES = 200  # likewise after this many files
MAX_FILES = 10_000  # a run with more reports and outputs fails


class CollectedFiles(NamedTuple):
    problems: Sequence[str] = ()  # missing or unreadable files, which fail the run
    tests: ReportCounts | None = None
    outputs: Sequence[FileHash] = ()
    artifacts: Sequence[Artifact] = ()


class OlderFiles(NamedTuple):
    """What matches a check's patterns and was not written by the run, so does not count."""

    reports: Sequence[str] = ()
    are_all_reports: bool = False  # whether `junit` matches no older file of another kind
    lacks_outputs: bool = False  # whether an entry of `outputs` matches only older files


class Collector:
    """Captures one run's logs, and reads its reports and outputs afterwards."""

    def __init__(
        self, repo: Repository, redactor: Redactor, hide_paths: Callable[[str], str] = str
    ) -> None:
        """`hide_paths` is applied to the tests' names, which may be published."""
        self._hide_paths = hide_paths
        self._repo = repo
        self._redactor = redactor
        # Until `watch` is called, as when `setup` fails, no file is expected.
        self._reports = self._outputs = ProductWatcher("", FilePatterns(), any_change=False)
        self.stdout = Capture(MAX_LOG_BYTES, redactor)
        self.stderr = Capture(MAX_LOG_BYTES, redactor)
        self._logs = {"stdout": self.stdout, "stderr": self.stderr}
        self._outcomes = Capture(MAX_OUTCOMES_BYTES, redactor)  # a line for each test
        self._outcomes_data: bytes | None = None
        self._oversized_reports: set[str] = set()  # these are not hashed either
        self.outcomes_sha256: str | None = None  # set once the test outcomes are stored
        self.storage_error: EvidenceError | None = None
        self.older = OlderFiles()

    def setup_log(self) -> Capture:
        return self._logs.setdefault("setup", Capture(MAX_LOG_BYTES, self._redactor))

    def watch(self, site: Site, check: Check) -> None:
        """Note the state of the reports and outputs. Call this just before the command starts."""
        self._reports = site.watch(check.file_patterns(check.junit), any_change=False)
        self._outputs = site.watch(check.file_patterns(check.outputs), any_change=True)

    def collect(self, exited_zero: bool) -> CollectedFiles:
        """Read the files written since `watch`, and store them together with the logs."""
        reports, missing_reports = self._reports.written()
        outputs, missing_outputs = self._outputs.written()
        problems = [
            *(not_written("report", pattern, self._reports) for pattern in missing_reports),
            *(not_written("output", pattern, self._outputs) for pattern in missing_outputs),
        ]
        older_reports = list(filter(self._is_report, self._reports.unchanged))
        self.older = OlderFiles(
            older_reports,
            are_all_reports=older_reports == self._reports.unchanged,
            lacks_outputs=any(_has_older(pattern, self._outputs) for pattern in missing_outputs),
        )
        if len(reports) + len(outputs) > MAX_FILES:
            problems.append(f"over {MAX_FILES} reports and outputs; declare an archive of them")
            reports, outputs = [], []
        tests = self._count_tests(reports, exited_zero, problems)
        paths = [
            path for path in dict.fromkeys(reports + outputs) if path not in self._oversized_reports
        ]
        with ArtifactWriter(self._repo, len(paths)) as writer:
            hashes, artifacts = self._store(writer, paths, problems)
        hashed = [FileHash(path=path, sha256=hashes[path]) for path in outputs if path in hashes]
        return CollectedFiles(problems, tests, hashed, artifacts)

    def cases(self) -> list[CaseResult] | None:
        """Return the outcome of each test, as it is stored, or None if the list is too long."""
        return None if self._outcomes_data is None else parse_cases(self._outcomes_data)

    def _add_case(self, case: CaseResult) -> None:
        name = case.name
        if stored_test_name(name) != name:  # a secret that is cut or joined would not be found
            name = self._redactor.redact_text(name)
        self._outcomes.feed(CaseResult(case.outcome, self._hide_paths(name)).line)

    def _is_report(self, path: str) -> bool:
        with suppress(OSError), open(os.path.join(self._reports.root, path), "rb") as file:
            return looks_like_report(file.read(4096))
        return False

    def _count_tests(
        self, reports: list[str], exited_zero: bool, problems: list[str]
    ) -> ReportCounts | None:
        """Return the totals of the reports. An unreadable report is added to `problems`."""
        total = None
        for path in reports:
            try:
                with open(os.path.join(self._reports.root, path), "rb") as file:
                    counts = read_report(file, self._add_case, exited_zero)
                total = (total or ReportCounts()).plus(counts)
            except ReportError as error:
                problems.append(f"the report {path} {error}")
                if isinstance(error, ReportTooLarge):
                    self._oversized_reports.add(path)
            except OSError as error:
                problems.append(f"the report {path} cannot be read: {error.strerror}")
        return total

    def _store(
        self, writer: ArtifactWriter, paths: list[str], problems: list[str]
    ) -> tuple[dict[str, str], list[Artifact]]:
        """Store the logs and the files. Return each file's hash by path, and the artifacts.

        An unreadable file is added to `problems`.
        """
        artifacts: list[Artifact] = []

        def add_artifact(name: str, capture: Capture, executable: bool = False) -> int:
            """Store what was captured, and return its size."""
            data, redacted, capped = capture.to_store()
            sha256 = writer.add(data)
            artifacts.append(
                Artifact(
                    name=name,
                    sha256=sha256,
                    redacted=redacted,
                    capped=capped,
                    executable=executable,
                )
            )
            return len(data)

        stored_bytes = sum(add_artifact(name, capture) for name, capture in self._logs.items())
        if self._outcomes.size <= MAX_OUTCOMES_BYTES and not problems:
            self._outcomes_data = self._outcomes.to_store().data
        outcomes_sha256 = writer.add(self._outcomes_data) if self._outcomes_data else None
        hashes = {}
        for number, path in enumerate(paths):
            try:
                capture, executable = self._read_file(path)
            except OSError as error:
                problems.append(f"{path} cannot be read: {error.strerror}")
                continue
            hashes[path] = capture.sha256
            if number < MAX_STORED_FILES and stored_bytes < MAX_RUN_BYTES:
                name = f"./{path}" if path in self._logs else path  # a file may be called stdout
                stored_bytes += add_artifact(name, capture, executable)
        try:
            writer.commit()
        except EvidenceError as error:  # a receipt is valid without its artifacts
            self.storage_error = error
            return hashes, []
        self.outcomes_sha256 = outcomes_sha256
        return hashes, artifacts

    def _read_file(self, path: str) -> tuple[Capture, bool]:
        """Return a report's or an output's content, and whether the file is executable."""
        capture = Capture(MAX_FILE_BYTES, self._redactor)
        with open(os.path.join(self._reports.root, path), "rb") as file:
            executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
            while chunk := file.read(MIB):
                capture.feed(chunk)
        return capture, executable


def not_written(kind: str, pattern: str, watcher: ProductWatcher) -> str:
    advice = " (delete the older one to have it written again)" * _has_older(pattern, watcher)
    return f"the {kind} {pattern} was not written by this run{advice}"


def _has_older(pattern: str, watcher: ProductWatcher) -> bool:
    return not find_files(watcher.root, FilePatterns([pattern])).isdisjoint(watcher.unchanged)
